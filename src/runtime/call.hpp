#pragma once

#include <memory>
#include <span>
#include <vector>

#include <kernway/providers/provider.hpp>
#include <kernway/runtime/event.hpp>
#include <kernway/runtime/launch_shape.hpp>

#include "runtime/arguments.hpp"
#include "runtime/device_state.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// A kernel with its shape and checked arguments. It belongs to no device.
struct Call {
  /// Throws kw::Error if the shape or an argument does not suit the kernel.
  Call(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments);

  std::shared_ptr<const KernelState> kernel;
  /// Without its code and arguments.
  providers::Dispatch grid;
  unsigned dimensions;
  BoundArguments arguments;
  /// With a window, for each parameter: how many bytes the kernel's buffer begins before the range in use.
  std::vector<std::uint64_t> absent_bytes;

  [[nodiscard]] bool has_items() const;
  /// Loads and compiles it, and throws if the open device cannot run it. The buffers have no places yet.
  [[nodiscard]] providers::Dispatch prepare(DeviceState& device) const;
};

/// A call's dispatch on one open device.
class PreparedCall {
 public:
  PreparedCall(const Call& call, DeviceState& device);

  /// Puts the places of the buffers, which are claimed and have memory on the device, into `bindings`. Those
  /// are the call's, or a copy of them.
  void bind(Lock& lock, const Call& call, std::span<providers::Binding> bindings,
            std::span<const BufferUse> uses);
  [[nodiscard]] const providers::Dispatch& dispatch() const { return dispatch_; }

 private:
  DeviceState& device_;
  const std::uint64_t epoch_;
  providers::Dispatch dispatch_;
};

/// Queues one launch.
Event launch_on(const QueueLease& lease, Call call);

}  // namespace kw::detail
