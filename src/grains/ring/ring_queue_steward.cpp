// The side of a ring's queue that its steward uses.
#include <utility>

#include "grains/engine.hpp"
#include "grains/ring/ring_queue.hpp"
#include "runtime/device_state.hpp"

namespace kw::detail {

RingQueue::Call RingQueue::wait_for_call(bool is_warm) {
  Lock lock = this->lock();
  const auto should_run = [&] { return has_work() || (is_warm && lent_.is_connected()); };
  steward_.wait(lock, [&] { return is_steward_called_ || should_run(); });
  is_steward_called_ = false;
  return {is_steward_dismissed_ ? nullptr : device_, should_run(), std::exchange(misses_loop_, false)};
}

void RingQueue::call_steward() {
  const Lock lock = this->lock();
  wake_steward();
}

void RingQueue::dismiss_steward() {
  const Lock lock = this->lock();
  is_steward_dismissed_ = true;
  wake_steward();
}

void RingQueue::wake_steward() {
  is_steward_called_ = true;
  steward_.notify_one();
}

void RingQueue::note_loop_on(const DeviceState& device) {
  const Lock lock = this->lock();
  has_loop_ = true;
  statistics_.device = device.id;
  statistics_.why_batches.clear();
  dispatch();
}

void RingQueue::note_no_loop(std::string why, bool is_fault) {
  const Lock lock = this->lock();
  has_loop_ = false;
  statistics_.device.clear();
  statistics_.why_batches = std::move(why);
  statistics_.is_polling = false;
  statistics_.faults += is_fault ? 1 : 0;
  disconnect();
  dispatch();
  population->engine.wake();
}

std::optional<std::vector<Word>> RingQueue::connect(std::span<Word> mailbox) {
  const Lock lock = this->lock();
  if (!has_states_) return std::nullopt;
  if (lent_.is_connected()) return std::vector<Word>();
  std::vector<Word> table = lent_.connect(mailbox);
  dispatch();
  return table;
}

void RingQueue::note_launch() {
  const Lock lock = this->lock();
  statistics_.is_polling = true;
  ++statistics_.launches;
}

std::optional<RingQueue::Visit> RingQueue::try_visit() {
  Lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  const std::uint64_t before = lent_.turns;
  collect();
  const Visit visit{lent_.turns, lent_.turns - before, !lent_.in_hand.empty(),
                    !lent_.is_connected() || is_steward_called_};
  if (!lent_.finished.turns.empty()) wake_silo(lock);
  return visit;
}

void RingQueue::note_parked() {
  Lock lock = this->lock();
  collect();
  statistics_.is_polling = false;
  if (lent_.finished.count > 0) wake_silo(lock);
}

// The steward does it, since it may take a system call, which would add to a caller's round trip.
void RingQueue::wake_silo(Lock& lock) {
  if (std::exchange(has_woken_silo_, true)) return;
  lock.unlock();
  population->engine.wake();
}

}  // namespace kw::detail
