#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "ir/module.hpp"
#include "providers/opencl/kernel.hpp"

namespace kw::providers::opencl {

/// A module's kernels on one device. Drivers are slow to start on a program, so the first use of a kernel
/// compiles its neighbours too. Any thread may use it.
class DeviceCode final : public Code {
 public:
  DeviceCode(const Context& context, const ir::Module& module);

  static const Kernel& kernel_of(const Dispatch& dispatch) {
    return static_cast<const DeviceCode&>(*dispatch.code).kernel(dispatch.kernel);
  }

 private:
  struct Entry {
    explicit Entry(const ir::Function& function) : facts(function) {}

    printed::KernelFacts facts;
    std::string objection;
    /// Entries with the same number share a program.
    std::size_t batch = 0;
    std::shared_ptr<std::remove_pointer_t<cl_program>> program;
    printer::PrintedKernel form;
    std::unique_ptr<const Kernel> kernel;
    std::atomic<const Kernel*> ready = nullptr;
  };

  /// Throws kw::UnsupportedError with the reason if the device cannot run it.
  [[nodiscard]] const Kernel& kernel(std::size_t index) const;
  void compile_batch_of(std::size_t index) const;

  const Context& context_;
  const ir::Module& module_;
  mutable std::mutex mutex_;
  mutable std::deque<Entry> entries_;
  mutable std::size_t batch_count_ = 0;
};

}  // namespace kw::providers::opencl
