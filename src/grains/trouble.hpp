#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

#include "bridge/batching/forks.hpp"

namespace kw::detail {

using SteadyTime = std::chrono::steady_clock::time_point;

/// It stops at the latest time there is, since options may say "for ever" with the longest duration.
SteadyTime time_after(SteadyTime start, std::chrono::nanoseconds delay);

/// Ends the silo's thread. It is no std::exception, so that nothing on the way takes it for its own failure.
struct Abandoned {
  std::exception_ptr error;
};

/// While one lives, a call of this thread that has waited for a silo, and would wait again, throws
/// Impatience::GivenUp. A single message is then not queued.
class Impatience {
 public:
  struct GivenUp {};

  Impatience();
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();
};

/// While one lives, a call of this thread that waits for a silo calls `check` now and then, which may throw
/// to end the wait. It must not use the silo.
class WaitCheck {
 public:
  explicit WaitCheck(std::function<void()> check);
  WaitCheck(const WaitCheck&) = delete;
  WaitCheck& operator=(const WaitCheck&) = delete;
  ~WaitCheck();

  /// Calls this thread's, if it has one.
  static void run();

 private:
  const std::function<void()> check_;
  const WaitCheck* const outer_;
};

/// Why a silo makes no progress, if it makes none. The silo's thread reports, and any thread asks.
class Trouble {
 public:
  /// How often a waiting call asks.
  static constexpr std::chrono::milliseconds poll_interval{20};

  explicit Trouble(std::chrono::nanoseconds stall_timeout) : stall_timeout_(stall_timeout) {}

  /// What keeps some messages waiting while rounds go on, or null. It outlasts end(), so that other grains'
  /// progress does not keep its callers waiting for ever.
  void note_obstacle(const std::exception_ptr& error);
  /// Of a stall.
  void end();
  /// Reports it, and pauses before the next attempt. Throws Abandoned once closing has waited long enough.
  void stall(const std::exception_ptr& error);
  void note_closing();
  [[nodiscard]] bool is_closing() const;
  /// For any thread. From then on the call below, and stall(), throw Abandoned.
  void abandon() { is_abandoned_ = true; }
  void throw_if_abandoned() const;

  /// Throws the reason, if a call that began to wait at `since` has been stalled for long enough.
  void throw_if_overdue(SteadyTime since) const;
  [[nodiscard]] bool is_stalled() const { return is_stalled_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_forked() const { return forks_so_far() != forks_; }
  void throw_if_forked() const;

 private:
  void begin(std::exception_ptr error);

  const std::chrono::nanoseconds stall_timeout_;
  const unsigned forks_ = forks_so_far();
  std::atomic<bool> is_stalled_ = false;
  std::atomic<bool> is_abandoned_ = false;
  /// For the silo's thread.
  std::exception_ptr obstacle_;

  mutable std::mutex mutex_;
  std::exception_ptr error_;
  SteadyTime since_;
  std::optional<SteadyTime> closing_since_;
};

}  // namespace kw::detail
