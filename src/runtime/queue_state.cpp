#include "runtime/queue_state.hpp"

#include <array>

#include "runtime/device_state.hpp"

namespace kw::detail {
namespace {

// A loop that launches faster than the device runs would otherwise fill the memory with its queue.
constexpr providers::Ticket max_queued_commands = 4096;
// Asking a GPU costs as much as a launch, so a full queue is left to shrink well before it takes more.
constexpr providers::Ticket queued_after_a_wait = 3072;

}  // namespace

void QueueState::submit(Lock& lock, const Fences& after, std::shared_ptr<Command> command,
                        const std::function<providers::Ticket(providers::Queue&)>& issue) {
  std::unique_lock turn(issuing_, std::defer_lock);
  {
    const Unlocked unlocked(lock);
    for (const Fence& fence : after) {
      if (&fence.queue->device != &device) fence.wait();
    }
    turn.lock();
    device.call([&] {
      hold_back(after);
      command->fence = {this, issue(*queue_)};
    });
  }
  last_ticket_ = command->fence.ticket;
  // The provider now points to the command, so there is no way back.
  [&]() noexcept { commands_.push_back(std::move(command)); }();
}

void QueueState::hold_back(const Fences& after) {
  for (const Fence& fence : after) {
    if (fence.queue == this || fence.passed() || followed_.covers(fence)) continue;
    queue_->follow(*fence.queue->queue_, fence.ticket);
    followed_.add(fence);
  }
}

void QueueState::make_room(Lock& lock) {
  if (commands_.size() < 2) return;
  retire(lock, 0);
  if (commands_.size() < 2 || last_ticket_ - commands_.front()->fence.ticket < max_queued_commands) return;
  // Even the longest replay is left to run by itself.
  const providers::Ticket enough =
      std::min(last_ticket_ - queued_after_a_wait, commands_[commands_.size() - 2]->fence.ticket);
  const Unlocked unlocked(lock);
  wait(enough);
}

void QueueState::wait(providers::Ticket ticket) {
  queue_->wait(ticket);
  Lock lock = lock_runtime();
  retire(lock, ticket);
}

void QueueState::poll() {
  const providers::Ticket finished = queue_->completed();
  Lock lock = lock_runtime();
  retire(lock, finished);
}

void QueueState::retire(Lock& lock, providers::Ticket finished) {
  while (!commands_.empty()) {
    std::array<std::shared_ptr<Command>, 8> batch;
    std::size_t count = 0;
    Fence missing;
    while (count < batch.size() && !commands_.empty() && commands_.front()->settle(missing)) {
      retired_ = commands_.front()->fence.ticket;
      batch.at(count++) = std::move(commands_.front());
      commands_.pop_front();
    }
    const bool must_wait = missing.queue != nullptr && commands_.front()->fence.ticket <= finished;
    if (count == 0 && !must_wait) break;

    const Unlocked unlocked(lock);
    for (std::shared_ptr<Command>& command : std::span(batch).first(count)) {
      command->retire();
      command.reset();
    }
    // That command ran before this one, so the wait is short, and the recursion no deeper than there are
    // queues.
    if (must_wait) missing.wait();
  }
  device.pool.shrink_to_limit(lock);
}

QueueLease::~QueueLease() { queue.device.take_back(queue); }

}  // namespace kw::detail
