#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "runtime/failure.hpp"
#include "runtime/fence.hpp"

namespace kw::detail {

/// Whether the bytes that one command leaves in one range can be trusted. Commands hand their failures on
/// through these, and so need not keep a buffer alive.
struct Verdict {
  /// It is known once this has passed, and often sooner.
  Fence due;
  std::atomic<bool> is_known = false;
  /// Earliest first. Read it only when it is known.
  std::vector<std::shared_ptr<Failure>> failures;

  [[nodiscard]] bool is_good() const { return is_known && failures.empty(); }
  [[nodiscard]] bool is_bad() const { return is_known && !failures.empty(); }
};

/// What a launch shares with the watchdog. Each dispatch of a replay has the whole duration.
struct TimeLimit {
  explicit TimeLimit(std::chrono::nanoseconds duration) : duration(duration) {}

  const std::chrono::nanoseconds duration;
  /// What was queued before it and may keep it from running. Guarded by the runtime's lock.
  Fences ahead;
  /// The provider is being given the launch, or has it.
  std::atomic<bool> is_issued = false;
  /// The provider has said that the present dispatch runs. Not all providers do.
  std::atomic<bool> has_started = false;
  std::atomic<bool> is_overrun = false;
};

/// A launch, a replay or a transfer. Its queue keeps it until it retires.
class Command {
 public:
  virtual ~Command() = default;

  /// Set when it is queued.
  Fence fence;
  /// Null if it may run for as long as it likes.
  std::shared_ptr<TimeLimit> time_limit;

  /// Transfers end by themselves, so only launches are ever cancelled.
  [[nodiscard]] virtual bool is_launch() const { return false; }
  /// It is about to be cancelled on purpose, and must not be tried again. The runtime's lock is held.
  virtual void call_off() {}

  /// Whether its verdicts are known. If it has finished but they depend on another queue, which has not yet
  /// heard from its device, `missing` becomes the fence to wait for. The runtime's lock is held.
  virtual bool settle(Fence& missing) = 0;
  /// Lets go of what an observer may not destroy. The runtime's lock is not held.
  virtual void retire() noexcept {}
};

}  // namespace kw::detail
