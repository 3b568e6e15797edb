#include <kernway/runtime/queue.hpp>

#include <kernway/runtime/device.hpp>

#include "runtime/access.hpp"
#include "runtime/call.hpp"
#include "runtime/sequence_state.hpp"

namespace kw {

Queue::Queue(const Device& device, const QueueOptions& options)
    : state_(detail::Access::state(device)->lease_queue(options.timed)) {}

Device Queue::device() const { return detail::Access::construct<Device>(state_->queue.device); }

Event Queue::submit(const Kernel& kernel, const LaunchShape& shape,
                    std::span<const Argument> arguments) const {
  state_->queue.device.open();
  return detail::launch_on(*state_, {kernel, shape, arguments});
}

Event Queue::replay(const Sequence& sequence) const {
  state_->queue.device.open();
  return detail::replay_on(*state_, sequence);
}

void Queue::synchronize() const {
  detail::Lock lock = detail::lock_runtime();
  const detail::Fence last = state_->queue.last();
  lock.unlock();
  last.wait();
  state_->queue.device.report_failure(state_->id);
}

void Queue::redirect_printf(std::function<void(std::string_view)> sink) const {
  std::shared_ptr<const detail::PrintSink> other =
      sink ? std::make_shared<detail::PrintSink>(std::move(sink)) : nullptr;
  const detail::Lock lock = detail::lock_runtime();
  state_->print_sink.swap(other);
}

}  // namespace kw
