#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <kernway/grains/ring.hpp>

#include "grains/borrower.hpp"
#include "grains/promise.hpp"
#include "grains/ring/detour.hpp"
#include "grains/ring/lent_grains.hpp"

namespace kw::detail {

/// A ring's messages, and where each goes: to the loop, or through batches if the loop cannot take it in its
/// order. Callers, the ring's steward and the silo's thread share it under one lock. Any of them collects
/// results and hands the loop more, so that a round trip can involve just the caller and the kernel.
class RingQueue final : public Borrower, public Collector, public std::enable_shared_from_this<RingQueue> {
 public:
  RingQueue(std::shared_ptr<Population> population, Directory keys, const Kernel& kernel,
            const RingShape& shape, const RingOptions& options);

  const std::shared_ptr<Population> population;
  const Directory keys;
  const RingOptions options;

  // For callers, in ring_queue_callers.cpp.

  void send(std::uint32_t kind, Bytes key, Bytes message, std::shared_ptr<Promise> promise);
  void collect_until_ready(const Promise& promise) override;
  void flush();
  void refuse_callers(const std::exception_ptr& reason);
  [[nodiscard]] RingStatistics statistics();

  void wait_for_queued() override;
  void before_admission() override;
  void after_admission() override;
  void begin_closing() override;

  // For the silo's thread.

  void brief(DeviceState& device, bool holds_back) override;
  [[nodiscard]] bool wants_states() override;
  void lend(std::span<const std::byte> states, Stamp stamp) override;
  void recall(std::span<std::byte> states) override;
  [[nodiscard]] LentTurns drain() override;
  void shut(const std::exception_ptr& reason) override;

  // For the steward, in ring_queue_steward.cpp.

  struct Call {
    /// Null once the steward is dismissed.
    DeviceState* device;
    /// The loop should run.
    bool has_work;
    /// Batches have been used since the last call.
    bool misses_loop;
  };
  struct Visit {
    /// All that the loop has taken.
    std::uint64_t turns;
    /// Those that this visit collected.
    std::uint64_t collected;
    bool has_work;
    /// The loop's results are of no more use.
    bool must_park;
  };

  /// Waits until there is work, or call_steward() has been called. A loop that `is_warm` counts as having
  /// work, as long as it has the states.
  Call wait_for_call(bool is_warm);
  /// These two are for any thread.
  void call_steward();
  void dismiss_steward();
  void note_loop_on(const DeviceState& device);
  /// Results that have not been collected are dropped.
  void note_no_loop(std::string why, bool is_fault);
  /// Before a stay. Returns the kernel's table, empty if the last one is still good, or nothing if it has no
  /// states.
  std::optional<std::vector<Word>> connect(std::span<Word> mailbox);
  void note_launch();
  /// Returns nothing if another thread has the lock.
  std::optional<Visit> try_visit();
  void note_parked();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Lock lock();
  template <class Condition>
  void wait_until(Lock& lock, const Condition& condition);
  void make_room(Lock& lock);
  void throw_if_closed() const;
  [[nodiscard]] bool is_subscriber() const;
  [[nodiscard]] std::string name() const;

  [[nodiscard]] std::size_t queued() const { return lent_.in_hand.size() + waiting_.size(); }
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] std::uint64_t first_unfinished() const;
  [[nodiscard]] bool may_hand() const;
  [[nodiscard]] bool has_work() const;

  void collect();
  /// Sends the waiting letters on their way, as far as they can go now.
  void dispatch();
  /// Takes back the letters in hand.
  void disconnect();
  void send_by_batches();
  /// Their letters go by batches while callers are held back, since the end of that may wait for their
  /// replies.
  void let_subscribers_pass();
  void mark_inbox();
  void wake_steward();
  void wake_silo(Lock& lock);

  const std::size_t window_;

  std::mutex mutex_;
  /// For callers that wait for room or for a flush.
  std::condition_variable progress_;
  std::deque<RingLetter> waiting_;
  LentGrains lent_;
  RingDetour detour_;
  std::uint64_t last_number_ = 0;

  bool has_loop_ = false;
  bool has_states_ = false;
  bool has_asked_for_states_ = false;
  bool holds_back_ = false;
  bool may_have_subscribers_letters_ = false;
  /// The loop has just lost out to other uses of the states, and could keep doing so.
  bool prefers_batches_ = false;
  bool has_woken_silo_ = false;

  /// Subscribers may still send while the silo closes.
  bool is_silo_closing_ = false;
  std::exception_ptr refusal_;
  bool is_shut_ = false;

  std::condition_variable steward_;
  DeviceState* device_ = nullptr;
  bool is_steward_called_ = false;
  bool is_steward_dismissed_ = false;
  bool misses_loop_ = false;
  RingStatistics statistics_;
};

}  // namespace kw::detail
