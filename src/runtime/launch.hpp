#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <span>

#include <kernway/runtime/launch_shape.hpp>

#include <kernway/providers/provider.hpp>
#include "runtime/arguments.hpp"
#include "runtime/device_state.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// One launch, from its checks to its outcome. While queued it keeps itself, its code and its buffers alive.
class Launch final : public std::enable_shared_from_this<Launch>, providers::Observer {
 public:
  /// Throws kw::Error if the shape or an argument does not suit the kernel.
  Launch(DeviceState& device, std::shared_ptr<const KernelState> kernel, const LaunchShape& shape,
         std::span<const Argument> arguments);

  [[nodiscard]] DeviceState& device() const { return device_; }
  /// Valid until enqueue().
  [[nodiscard]] std::span<const BufferUse> buffers() const { return arguments_.buffers; }

  /// The scheduler calls this with its mutex held.
  providers::Ticket enqueue(Moment now);

  [[nodiscard]] bool ready() const { return device_.queue->completed() >= ticket_; }
  /// Throws the launch's error.
  std::chrono::nanoseconds wait() const;

 private:
  bool starting() noexcept override;
  void print(std::uint64_t site, const std::uint64_t* words) noexcept override;
  void finished(const providers::Outcome& outcome) noexcept override;

  [[nodiscard]] std::exception_ptr error_of(const providers::Outcome& outcome) const;

  DeviceState& device_;
  std::shared_ptr<const KernelState> kernel_;
  providers::Dispatch dispatch_;
  unsigned dimensions_;
  BoundArguments arguments_;
  std::shared_ptr<const PrintSink> print_sink_;
  std::shared_ptr<Launch> while_queued_;
  Moment submitted_ = 0;
  providers::Ticket ticket_ = 0;

  bool printed_to_stdout_ = false;
  /// Of an input, or of the print sink.
  std::exception_ptr other_error_;
  std::shared_ptr<Failure> failure_;
  std::chrono::nanoseconds duration_{};
};

}  // namespace kw::detail
