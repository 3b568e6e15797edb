#include "runtime/queue_state.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "runtime/device_state.hpp"
#include "runtime/interruption.hpp"
#include "runtime/watchdog.hpp"

namespace kw::detail {
namespace {

// A loop that launches faster than the device runs would otherwise fill the memory with its queue.
constexpr providers::Ticket max_queued_commands = 4096;
// Asking a GPU costs as much as a launch, so a full queue is left to shrink well before it takes more.
constexpr providers::Ticket queued_after_a_wait = 3072;

}  // namespace

/// Shows a launch to the watchdog until it is in the queue. The lock is held when one is made and when it
/// ends.
class QueueState::Entering {
 public:
  Entering(QueueState& queue, const std::shared_ptr<TimeLimit>& limit, const Fences& after)
      : queue_(queue), limit_(limit) {
    if (!limit) return;
    Watchdog::of(queue.device).watch(queue, limit->duration);
    limit->is_issued.store(false, std::memory_order_relaxed);
    limit->ahead = queue.device.queued_work();
    limit->ahead.add(after);
    queue.entering_.push_back(limit);
  }
  Entering(const Entering&) = delete;
  Entering& operator=(const Entering&) = delete;
  ~Entering() {
    if (limit_) std::erase(queue_.entering_, limit_);
  }

 private:
  QueueState& queue_;
  const std::shared_ptr<TimeLimit> limit_;
};

void QueueState::submit(Lock& lock, const Fences& after, std::shared_ptr<Command> command,
                        const std::function<providers::Ticket(providers::Queue&)>& issue) {
  const Entering entering(*this, command->time_limit, after);
  std::unique_lock turn(issuing_, std::defer_lock);
  {
    const Unlocked unlocked(lock);
    for (const Fence& fence : after) {
      if (&fence.queue->device != &device) fence.wait();
    }
    turn.lock();
    device.call([&] {
      hold_back(after);
      if (command->time_limit) command->time_limit->is_issued.store(true, std::memory_order_relaxed);
      command->fence = {this, issue(*queue_)};
    });
    Interruption::note_command(command->fence);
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
  Interruption::note_wait({this, ticket});
  queue_->wait(ticket);
  Lock lock = lock_runtime();
  retire(lock, ticket);
}

providers::Ticket QueueState::poll() {
  const providers::Ticket finished = queue_->completed();
  Lock lock = lock_runtime();
  retire(lock, finished);
  return finished;
}

bool QueueState::cancel(providers::Ticket ticket) { return queue_->cancel(ticket); }

bool QueueState::cancel_launches() {
  return cancel_launches([](Command& /*command*/) { return true; });
}

bool QueueState::call_off(providers::Ticket first, providers::Ticket last) {
  return cancel_launches([&](Command& command) {
    const bool is_chosen = first <= command.fence.ticket && command.fence.ticket <= last;
    if (is_chosen) command.call_off();
    return is_chosen;
  });
}

bool QueueState::cancel_launches(const std::function<bool(Command&)>& choose) {
  std::vector<providers::Ticket> tickets;
  {
    const Lock lock = lock_runtime();
    providers::Ticket next = retired_ + 1;
    for (const std::shared_ptr<Command>& command : commands_) {
      const bool is_chosen = command->is_launch() && choose(*command);
      for (; next <= command->fence.ticket; ++next) {
        if (is_chosen) tickets.push_back(next);
      }
    }
  }
  // Newest first, so that the end of one lets no other begin.
  bool all_will_end = true;
  for (const providers::Ticket ticket : std::views::reverse(tickets)) all_will_end &= cancel(ticket);
  return all_will_end;
}

std::shared_ptr<TimeLimit> QueueState::limit_of(providers::Ticket ticket) const {
  if (ticket <= retired_) return nullptr;
  const auto command =
      std::ranges::lower_bound(commands_, ticket, {}, [](const auto& each) { return each->fence.ticket; });
  if (command != commands_.end()) return (*command)->time_limit;
  const auto limit = std::ranges::find_if(entering_, [](const auto& each) { return each->is_issued.load(); });
  return limit != entering_.end() ? *limit : nullptr;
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
