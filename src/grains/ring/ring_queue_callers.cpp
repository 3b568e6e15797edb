// The side of a ring's queue that callers' threads use.
#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/ring/ring_queue.hpp"
#include "grains/spin.hpp"
#include "providers/cpu/beacon.hpp"

namespace kw::detail {
namespace {

/// Longer than a round trip to another core, and short in case the loop needs this one.
constexpr int polls_before_yielding = 64;

}  // namespace

std::string RingQueue::name() const {
  return fmt::format("the ring of grain type {:?}", population->schema.name);
}

bool RingQueue::is_subscriber() const { return population->engine.courier.is_this_thread(); }

void RingQueue::throw_if_closed() const {
  if (refusal_) std::rethrow_exception(refusal_);
  if (is_silo_closing_ && !is_subscriber()) std::rethrow_exception(closed_error());
}

bool RingQueue::is_full() const {
  const std::size_t count =
      options.when_full == WhenRingFull::drop_oldest ? waiting_.size() : queued() + detour_.size();
  return std::cmp_greater_equal(count, options.capacity);
}

std::uint64_t RingQueue::first_unfinished() const {
  const std::deque<RingLetter>& oldest = lent_.in_hand.empty() ? waiting_ : lent_.in_hand;
  return std::min(detour_.first_number(), oldest.empty() ? last_number_ + 1 : oldest.front().number);
}

template <class Condition>
void RingQueue::wait_until(Lock& lock, const Condition& condition) {
  const auto is_over = [&] { return is_shut_ || condition(); };
  if (is_over()) return;
  lock.unlock();
  spin_until([&] {
    lock = this->lock();
    collect();
    if (is_over()) return true;
    lock.unlock();
    return false;
  });
  if (!lock) lock.lock();
  for (const SteadyTime since = std::chrono::steady_clock::now(); !is_over();) {
    progress_.wait_for(lock, Trouble::poll_interval);
    population->engine.trouble->throw_if_overdue(since);
  }
}

void RingQueue::make_room(Lock& lock) {
  if (options.when_full == WhenRingFull::drop_oldest) {
    for (; is_full(); waiting_.pop_front()) {
      ++statistics_.dropped;
      const std::shared_ptr<Promise>& promise = waiting_.front().promise;
      if (!promise) continue;
      promise->fail(std::make_exception_ptr(DroppedError(fmt::format(
          "{} dropped this message for a newer one; its capacity is {}", name(), options.capacity))));
    }
    return progress_.notify_all();
  }
  if (options.when_full == WhenRingFull::block) {
    if (!is_subscriber()) {
      wait_until(lock, [&] { return !is_full() || refusal_ || is_silo_closing_; });
      return throw_if_closed();
    }
    // The room may depend on its return.
    const auto count = static_cast<std::int64_t>(queued() + detour_.size());
    if (count - options.capacity < population->engine.options.max_in_flight) return;
  }
  ++statistics_.rejected;
  throw QueueFullError(
      fmt::format("{} has no room for the message; its capacity is {}", name(), options.capacity));
}

void RingQueue::send(std::uint32_t kind, Bytes key, Bytes message, std::shared_ptr<Promise> promise) {
  Engine& engine = population->engine;
  engine.trouble->throw_if_forked();
  const auto* const key_words = reinterpret_cast<const Word*>(key.data());
  const std::optional<std::uint32_t> grain = keys.find(key_words);
  if (!grain) {
    throw Error(fmt::format("{:?} is not among the keys of {}; send the message through its kw::Grains",
                            spell_key(population->schema.key, key_words), name()));
  }
  RingLetter letter{*grain,
                    kind,
                    0,
                    engine.clock.tick(),
                    std::string(reinterpret_cast<const char*>(message.data()), message.size()),
                    std::move(promise),
                    is_subscriber()};

  Lock lock = this->lock();
  throw_if_closed();
  if (lent_.in_hand.size() == window_) collect();
  if (is_full()) make_room(lock);
  letter.number = ++last_number_;
  if (letter.is_from_subscriber && holds_back_) {
    detour_.send(letter);
  } else {
    may_have_subscribers_letters_ |= letter.is_from_subscriber;
    waiting_.push_back(std::move(letter));
  }
  dispatch();
}

void RingQueue::collect_until_ready(const Promise& promise) {
  const auto is_ready = [&] {
    if (promise.is_ready()) return true;
    if (const Lock lock(mutex_, std::try_to_lock); lock) collect();
    return promise.is_ready();
  };
  for (int poll = 0; poll < polls_before_yielding; ++poll) {
    if (is_ready()) return;
    providers::cpu::relax();
  }
  spin_until(is_ready);
}

void RingQueue::flush() {
  population->engine.trouble->throw_if_forked();
  if (is_subscriber()) throw Error("a subscriber cannot flush a ring of its own silo, which may wait for it");
  wait_for_queued();
}

void RingQueue::wait_for_queued() {
  if (is_subscriber()) return before_admission();
  Lock lock = this->lock();
  wait_until(lock, [&, last = last_number_] { return first_unfinished() > last; });
}

void RingQueue::before_admission() {
  Lock lock = this->lock();
  if (queued() == 0) return;
  // The inbox takes a ring's letters whatever its bounds, even if it then refuses the caller's.
  const auto has_room = [&] {
    return static_cast<std::int64_t>(detour_.size()) - options.capacity <
           population->engine.options.max_queued;
  };
  if (!is_subscriber()) wait_until(lock, has_room);
  send_by_batches();
  dispatch();
}

void RingQueue::after_admission() {
  const Lock lock = this->lock();
  detour_.is_unmarked = true;
  dispatch();
}

void RingQueue::begin_closing() {
  const Lock lock = this->lock();
  is_silo_closing_ = true;
  dispatch();
  progress_.notify_all();
}

void RingQueue::refuse_callers(const std::exception_ptr& reason) {
  const Lock lock = this->lock();
  if (!refusal_) refusal_ = reason;
  progress_.notify_all();
}

RingStatistics RingQueue::statistics() {
  population->engine.trouble->throw_if_forked();
  const Lock lock = this->lock();
  RingStatistics now = statistics_;
  now.is_resident = has_loop_;
  now.queued = queued();
  now.looped = lent_.turns;
  now.batched = detour_.letters_so_far;
  return now;
}

}  // namespace kw::detail
