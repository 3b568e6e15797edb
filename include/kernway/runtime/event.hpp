#pragma once

#include <chrono>
#include <memory>

#include <kernway/runtime/launch_report.hpp>

namespace kw {

namespace detail {
class EventState;
struct Access;
}  // namespace detail

/// The outcome of one launch or replay. Dropping it neither cancels the launch nor loses its error. Any
/// thread may use it.
class Event {
 public:
  /// An event that has already succeeded.
  Event() = default;

  /// Returns when the launch has finished. Throws kw::KernelError or kw::DeviceError, on every call, if it
  /// failed.
  void wait() const;

  /// Whether the launch has finished, well or badly.
  [[nodiscard]] bool ready() const;

  /// Asks that the launch end soon, with a kw::CancelledError unless it is already over, and does not wait.
  /// Returns false if the device cannot promise that.
  bool cancel() const;

  /// Waits like wait(), and returns how long the kernel ran, without its time in the queue. Throws kw::Error
  /// unless the queue is timed.
  [[nodiscard]] std::chrono::nanoseconds duration() const;

  /// Waits like wait(), but returns the error in the report instead of throwing it.
  [[nodiscard]] LaunchReport report() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

}  // namespace kw
