#include "runtime/call.hpp"

#include <algorithm>
#include <utility>

#include "runtime/access.hpp"
#include "runtime/grid.hpp"
#include "runtime/interruption.hpp"
#include "runtime/launch.hpp"
#include "runtime/placement.hpp"
#include "runtime/watchdog.hpp"

namespace kw::detail {
namespace {

class SingleLaunch final : public Launch {
 public:
  SingleLaunch(DeviceState& device, Call&& call)
      : Launch(device, 1),
        call_(std::move(call)),
        prepared_(call_, device),
        step_(*this, *call_.kernel, call_.dimensions, 0) {}

 private:
  void bind(Lock& lock, std::span<const BufferUse> uses) override {
    prepared_.bind(lock, call_, call_.arguments.bindings, uses);
  }

  providers::Ticket issue(providers::Queue& queue) override {
    return queue.launch(prepared_.dispatch(), step_);
  }

  // An event that is kept must not keep the module.
  void retire() noexcept override {
    Launch::retire();
    call_.kernel.reset();
    call_.arguments = {};
  }

  Call call_;
  PreparedCall prepared_;
  Step step_;
};

}  // namespace

Call::Call(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments)
    : kernel(Access::state(kernel)),
      grid(plan_grid(*this->kernel, shape)),
      dimensions(static_cast<unsigned>(shape.items.dimensions())),
      arguments(bind_arguments(this->kernel->function, arguments)) {
  // A launch of nothing touches nothing, so it neither catches nor clears a buffer's failure.
  if (!has_items()) this->arguments.buffers.clear();
}

bool Call::has_items() const { return std::ranges::find(grid.items, 0U) == grid.items.end(); }

providers::Dispatch Call::prepare(DeviceState& device) const {
  check_limits(*kernel, grid, device);
  providers::Dispatch dispatch = grid;
  dispatch.arguments = arguments.bindings;
  while (true) {
    try {
      const Watchdog::Compiling compiling(device);
      device.call([&] { kernel->program.prepare(device, dispatch); });
      return dispatch;
    } catch (const OutOfMemoryError&) {
      if (Lock lock = lock_runtime(); !release_some_memory(lock, device)) throw;
    }
  }
}

PreparedCall::PreparedCall(const Call& call, DeviceState& device)
    : device_(device), epoch_(device.executor().epoch()), dispatch_(call.prepare(device)) {}

void PreparedCall::bind(Lock& lock, const Call& call, std::span<providers::Binding> bindings,
                        std::span<const BufferUse> uses) {
  if (epoch_ != device_.executor().epoch()) {  // A reset has dropped the code.
    const Unlocked unlocked(lock);
    dispatch_ = call.prepare(device_);
  }
  for (const BufferUse& use : uses) {
    bindings[use.parameter].place = use.buffer->place(use.buffer->site_for(device_).value(), use.range.begin);
    if (!call.absent_bytes.empty()) bindings[use.parameter].place.offset -= call.absent_bytes[use.parameter];
  }
  dispatch_.arguments = bindings;
}

Event launch_on(const QueueLease& lease, Call call) {
  Interruption::refuse_if_requested();
  const std::vector<BufferUse> uses = std::move(call.arguments.buffers);
  std::shared_ptr<Launch> launch = std::make_shared<SingleLaunch>(lease.queue.device, std::move(call));
  Launch::submit(launch, lease, uses);
  return Access::make<Event>(std::move(launch));
}

}  // namespace kw::detail
