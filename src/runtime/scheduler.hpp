#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "runtime/claim.hpp"
#include "runtime/device_state.hpp"
#include "runtime/failure.hpp"
#include "runtime/lock.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// What all threads and devices share. It is never destroyed, so static objects may use Kernway at any time.
/// Before a fork, and at exit, it finishes the queued work.
class Scheduler {
 public:
  static Scheduler& instance();

  DeviceState& adopt(std::unique_ptr<DeviceState> device);

  /// The one Program with these bytes.
  const Program& embedded_program(std::string_view image);

  [[nodiscard]] Moment now() const { return now_; }
  /// Returns the moment of a new launch.
  Moment advance() { return now_++; }

  /// Exit handlers run last to first, so calling this after a device opens puts ours before its driver's.
  static void stop_at_exit();
  /// A driver that compiles on threads of its own keeps adding exit handlers, and crashes if they run while
  /// it works. If this is the main thread, the queues are finished before any of them.
  static void drain_before_exit_handlers();

  /// Guarded by the runtime's lock.
  ClaimTable claims;

 private:
  friend Lock lock_runtime();

  Scheduler();

  void drain(Lock& lock);
  void before_fork();
  void after_fork(bool in_child);
  void stop();

  std::mutex mutex_;
  std::atomic<Moment> now_ = 0;
  std::vector<std::unique_ptr<DeviceState>> devices_;
  std::vector<std::shared_ptr<const Program>> embedded_programs_;
};

}  // namespace kw::detail
