#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <kernway/runtime/event.hpp>
#include <kernway/runtime/launcher.hpp>
#include <kernway/runtime/sequence.hpp>

namespace kw {

class Device;

namespace detail {
class QueueLease;
}  // namespace detail

struct QueueOptions {
  /// Makes Event::duration work, at some cost to each launch.
  bool timed = false;
  /// How long a launch may run. Past it the launch is stopped, and its event throws kw::TimeoutError.
  std::optional<std::chrono::nanoseconds> timeout{};
};

/// Runs launches on one device, in order. A launch also waits for whatever wrote the bytes that it uses, and
/// for whatever read those that it writes, on any queue or device. A shared handle that any thread may use;
/// dropping it neither waits nor cancels.
class Queue : public detail::Launcher<Queue, Event> {
 public:
  explicit Queue(const Device& device, const QueueOptions& options = {});

  [[nodiscard]] Device device() const;

  /// Queues the sequence's launches, on the present content of their buffers. They share one event, and fail
  /// as one.
  Event replay(const Sequence& sequence) const;

  /// Waits for this queue's launches so far. Throws, once, their earliest error whose event nobody has waited
  /// for.
  void synchronize() const;

  /// Like Device::redirect_printf, for this queue alone. An empty function restores the device's choice.
  void redirect_printf(std::function<void(std::string_view)> sink) const;

  friend bool operator==(const Queue& one, const Queue& other) { return one.state_ == other.state_; }

 private:
  friend Launcher;
  friend struct detail::Access;

  Queue() = default;

  Event submit(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) const;

  std::shared_ptr<detail::QueueLease> state_;
};

}  // namespace kw
