#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace kw::providers::cpu {

inline constexpr std::size_t cache_line = 64;

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Keeps the core until `is_done` holds or the time is up, and says whether it held.
template <class Condition>
bool spin_until(const Condition& is_done, std::chrono::nanoseconds patience) {
  if (is_done()) return true;
  for (const auto end = std::chrono::steady_clock::now() + patience;
       std::chrono::steady_clock::now() < end;) {
    relax();
    if (is_done()) return true;
  }
  return false;
}

/// Lets threads wait for a change in other atomics. Signalling makes no system call unless a thread sleeps.
///
/// A waiter takes count(), looks at the state that it cares about, and passes the count to a wait.
class alignas(cache_line) Beacon {
 public:
  [[nodiscard]] std::uint64_t count() const { return count_; }

  void signal() {
    ++count_;
    if (sleepers_ == 0) return;
    // A sleeper that has not yet seen the new count holds the mutex until it really waits.
    {
      const std::lock_guard lock(mutex_);
    }
    wake_.notify_all();
  }

  /// Spins for about as long as a few wake-ups would cost, so that launches in a loop find the threads awake.
  void spin_then_sleep(std::uint64_t seen) {
    constexpr auto patience = std::chrono::microseconds(200);
    const auto spin = [&] {
      return spin_until([&] { return count_ != seen; }, std::chrono::microseconds(4));
    };
    if (spin()) return;
    for (const auto start = std::chrono::steady_clock::now();
         std::chrono::steady_clock::now() - start < patience;) {
      std::this_thread::yield();  // The thread that we wait for may need this core.
      if (spin()) return;
    }
    sleep(seen);
  }

  void sleep(std::uint64_t seen) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return count_ != seen; });
    --sleepers_;
  }

 private:
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<unsigned> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace kw::providers::cpu
