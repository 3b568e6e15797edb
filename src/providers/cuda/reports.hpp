// Where kernels leave their faults and prints, and how those come back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <kernway/providers/provider.hpp>

#include "providers/cuda/context.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::cuda {

/// Reports in device memory, each with an alarm in host memory. So a launch without a fault costs no copy.
class ReportBoard {
 public:
  ReportBoard(const Context& context, std::size_t count);

  [[nodiscard]] api::Address reports() const { return reports_.get(); }
  [[nodiscard]] api::Address alarms() const { return alarms_on_device_; }

  /// Once the launch has finished. It leaves the report ready for another.
  std::optional<Fault> collect(std::size_t report, const Size3& items) const;

 private:
  const Context& context_;
  Owned<api::Address> reports_;
  Owned<void*> alarms_;
  api::Address alarms_on_device_ = 0;
};

/// Serves one launch at a time.
class PrintLog {
 public:
  explicit PrintLog(const Context& context);

  [[nodiscard]] api::Address address() const { return memory_.get(); }

  /// Once the launch has finished. It leaves the log ready for another.
  void deliver(const printed::KernelFacts& kernel, Observer& observer) const;

 private:
  void reset() const;

  const Context& context_;
  Owned<api::Address> memory_;
};

}  // namespace kw::providers::cuda
