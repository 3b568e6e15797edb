#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "runtime/fence.hpp"

namespace kw::detail {

/// Lets one thread stop what another has launched or waits for, as Ctrl-C must. Call it without the runtime's
/// lock.
class Interruption {
 public:
  enum class Reach : std::uint8_t {
    all_in_the_way,
    /// Just the thread's latest launch in each queue. One press is enough.
    own_launch,
  };

  explicit Interruption(Reach reach = Reach::all_in_the_way) : reach_(reach) {}

  /// While this exists, the interruption follows the calling thread.
  class Scope {
   public:
    explicit Scope(Interruption& interruption);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    /// After a request, it cancels what the thread leaves behind.
    ~Scope();

   private:
    Interruption& interruption_;
    Interruption* outer_;
  };

  /// Call it again and again until the thread has returned. At first it cancels the thread's launches and
  /// those ahead of them in their queues, then all of their devices', and at last it gives up a device that
  /// cannot cancel.
  void press();

  /// Null if the calling thread has none. Threads that work for it should have a Scope of the same.
  static Interruption* current();
  /// These three are for the calling thread's interruption, and do nothing if it has none.
  static void note_command(const Fence& fence);
  static void note_wait(const Fence& fence);
  /// Throws kw::CancelledError.
  static void refuse_if_requested();

 private:
  Fences noted();
  void cancel_own_launch();

  const Reach reach_;
  std::mutex mutex_;
  Fences noted_;
  std::atomic<bool> is_requested_ = false;
  std::chrono::steady_clock::time_point requested_at_;
};

}  // namespace kw::detail
