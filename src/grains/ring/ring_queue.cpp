#include "grains/ring/ring_queue.hpp"

#include <algorithm>
#include <utility>

#include "grains/engine.hpp"
#include "providers/cpu/beacon.hpp"

namespace kw::detail {
namespace {

/// Past this, the loop waits for the silo's thread to carry out what its turns have asked for.
constexpr std::size_t most_undrained_turns = 4096;

}  // namespace

RingQueue::RingQueue(std::shared_ptr<Population> population, Directory keys, const Kernel& kernel,
                     const RingShape& shape, const RingOptions& options)
    : population(std::move(population)),
      keys(std::move(keys)),
      options(options),
      window_(std::min(ring_window, static_cast<std::size_t>(options.capacity))),
      lent_(*this->population, this->keys, kernel, shape),
      detour_(*this->population, this->keys) {}

// It is held for far less time than it takes to sleep.
RingQueue::Lock RingQueue::lock() {
  constexpr int tries = 200;
  for (int i = 0; i < tries; ++i) {
    if (Lock lock(mutex_, std::try_to_lock); lock) return lock;
    providers::cpu::relax();
  }
  return Lock(mutex_);
}

bool RingQueue::may_hand() const {
  return has_states_ && !holds_back_ && !detour_.is_unmarked && !detour_.is_marked() &&
         lent_.finished.turns.size() < most_undrained_turns;
}

bool RingQueue::has_work() const {
  return !lent_.in_hand.empty() || (has_loop_ && !waiting_.empty() && may_hand());
}

void RingQueue::collect() {
  if (!lent_.collect()) return;
  if (!waiting_.empty()) dispatch();
  progress_.notify_all();
}

void RingQueue::dispatch() {
  if (is_silo_closing_) send_by_batches();
  if (holds_back_ && std::exchange(may_have_subscribers_letters_, false)) let_subscribers_pass();
  if (detour_.is_marked()) return;
  if (!holds_back_ && (!has_loop_ || prefers_batches_)) send_by_batches();
  if (detour_.has_unmarked_letters() || (detour_.is_unmarked && !waiting_.empty())) return mark_inbox();
  if (waiting_.empty() || holds_back_) return;
  if (!has_states_) {
    if (!std::exchange(has_asked_for_states_, true)) population->engine.wake();
    return;
  }
  if (!may_hand()) return;
  for (; lent_.is_connected() && !waiting_.empty() && lent_.in_hand.size() < window_; waiting_.pop_front())
    lent_.hand(std::move(waiting_.front()));
  steward_.notify_one();
}

void RingQueue::disconnect() {
  lent_.disconnect();
  for (; !lent_.in_hand.empty(); lent_.in_hand.pop_back())
    waiting_.push_front(std::move(lent_.in_hand.back()));
}

void RingQueue::send_by_batches() {
  prefers_batches_ = false;
  if (lent_.collect()) progress_.notify_all();
  if (queued() == 0) return;
  if (!lent_.in_hand.empty()) disconnect();
  for (; !waiting_.empty(); waiting_.pop_front()) detour_.send(waiting_.front());
  if (!has_loop_ && !std::exchange(misses_loop_, true)) wake_steward();
}

void RingQueue::let_subscribers_pass() {
  if (lent_.collect()) progress_.notify_all();
  if (!lent_.in_hand.empty()) disconnect();
  for (RingLetter& letter : std::exchange(waiting_, {})) {
    if (letter.is_from_subscriber) {
      detour_.send(letter);
    } else {
      waiting_.push_back(std::move(letter));
    }
  }
}

void RingQueue::mark_inbox() {
  detour_.mark([queue = shared_from_this()] {
    const Lock lock = queue->lock();
    queue->detour_.unmark();
    queue->prefers_batches_ |= queue->detour_.is_unmarked && !queue->waiting_.empty();
    queue->dispatch();
    queue->progress_.notify_all();
  });
}

void RingQueue::brief(DeviceState& device, bool holds_back) {
  const Lock lock = this->lock();
  holds_back_ = holds_back;
  if (std::exchange(device_, &device) != &device) wake_steward();
  dispatch();
}

bool RingQueue::wants_states() {
  const Lock lock = this->lock();
  return std::exchange(has_asked_for_states_, false) && has_loop_ && !detour_.is_marked();
}

void RingQueue::lend(std::span<const std::byte> states, Stamp stamp) {
  const Lock lock = this->lock();
  lent_.lend(states, stamp);
  has_states_ = true;
  has_asked_for_states_ = false;
  dispatch();
}

void RingQueue::recall(std::span<std::byte> states) {
  const Lock lock = this->lock();
  lent_.collect();
  disconnect();
  lent_.copy_states(states);
  has_states_ = false;
  prefers_batches_ = !waiting_.empty();
  dispatch();
  progress_.notify_all();
}

LentTurns RingQueue::drain() {
  const Lock lock = this->lock();
  LentTurns turns = std::exchange(lent_.finished, {});
  has_woken_silo_ = false;
  dispatch();
  return turns;
}

void RingQueue::shut(const std::exception_ptr& reason) {
  const Lock lock = this->lock();
  if (!refusal_) refusal_ = reason;
  is_shut_ = true;
  has_states_ = false;
  disconnect();
  for (const RingLetter& letter : std::exchange(waiting_, {})) {
    if (letter.promise) letter.promise->fail(reason);
  }
  is_steward_dismissed_ = true;
  wake_steward();
  progress_.notify_all();
}

}  // namespace kw::detail
