#pragma once

#include <chrono>
#include <memory>

namespace kw {

namespace detail {
class Launch;  // NOLINT(*-virtual-class-destructor): its definition is final.
struct Access;
}  // namespace detail

/// The outcome of one launch. Dropping it neither cancels the launch nor loses its error. Any thread may use
/// it.
class Event {
 public:
  /// An event that has already succeeded.
  Event() = default;

  /// Returns when the launch has finished. Throws kw::KernelError, on every call, if it failed.
  void wait() const;

  /// Whether the launch has finished, well or badly.
  [[nodiscard]] bool ready() const;

  /// Waits like wait(), and returns how long the kernel ran, without its time in the queue.
  [[nodiscard]] std::chrono::nanoseconds duration() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Launch> state_;
};

}  // namespace kw
