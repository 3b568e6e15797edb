#include "runtime/interruption.hpp"

#include <utility>

#include "runtime/device_state.hpp"
#include "runtime/stopping.hpp"

namespace kw::detail {
namespace {

// The CPU runs the launches of all its queues in one line, so another queue may be in the way.
constexpr auto patience_with_other_queues = std::chrono::milliseconds(200);
constexpr auto patience_before_force = std::chrono::seconds(1);

thread_local Interruption* interruption_of_thread = nullptr;

}  // namespace

Interruption::Scope::Scope(Interruption& interruption)
    : interruption_(interruption), outer_(std::exchange(interruption_of_thread, &interruption)) {}

Interruption::Scope::~Scope() {
  interruption_of_thread = outer_;
  if (!interruption_.is_requested_ || interruption_.reach_ == Reach::own_launch) return;
  for (const Fence& fence : interruption_.noted()) fence.queue->call_off_up_to(fence.ticket);
}

void Interruption::press() {
  const auto now = std::chrono::steady_clock::now();
  if (!is_requested_.exchange(true)) requested_at_ = now;
  if (reach_ == Reach::own_launch) return cancel_own_launch();
  for (const Fence& fence : noted()) {
    QueueState& queue = *fence.queue;
    const bool will_end = queue.call_off_up_to(fence.ticket);
    if (will_end && now - requested_at_ > patience_with_other_queues && queue.device.uses_host_memory()) {
      Lock lock = lock_runtime();
      const Fences ends = queue.device.queued_work();
      lock.unlock();
      for (const Fence& end : ends) end.queue->call_off_up_to(end.ticket);
    }
    if (!will_end && now - requested_at_ > patience_before_force && stop_by_force(queue.device))
      queue.device.mark_lost("it was given up, since it could not stop a kernel that was interrupted");
  }
}

void Interruption::cancel_own_launch() {
  for (const Fence& fence : noted()) fence.queue->call_off(fence.ticket, fence.ticket);
}

Fences Interruption::noted() {
  const std::lock_guard lock(mutex_);
  noted_.drop_passed();
  return noted_;
}

Interruption* Interruption::current() { return interruption_of_thread; }

void Interruption::note_command(const Fence& fence) {
  if (interruption_of_thread == nullptr) return;
  const std::lock_guard lock(interruption_of_thread->mutex_);
  interruption_of_thread->noted_.add(fence);
}

void Interruption::note_wait(const Fence& fence) {
  if (interruption_of_thread == nullptr) return;
  if (interruption_of_thread->reach_ == Reach::all_in_the_way) return note_command(fence);
  // The press may have come while the launch was on its way into the queue.
  if (interruption_of_thread->is_requested_) interruption_of_thread->cancel_own_launch();
}

void Interruption::refuse_if_requested() {
  if (interruption_of_thread != nullptr && interruption_of_thread->is_requested_)
    throw CancelledError("the call was interrupted", FailureEffect::not_started);
}

}  // namespace kw::detail
