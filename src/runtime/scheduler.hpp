#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/buffer_state.hpp"
#include "runtime/device_state.hpp"
#include "runtime/failure.hpp"
#include "runtime/launch.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// Puts the launches and the host's buffer accesses of all threads in one order.
///
/// This is the runtime's only global state. It is never destroyed, so static objects may use Kernway at any
/// time. Before a fork, and at exit, it finishes the queued work.
class Scheduler {
 public:
  static Scheduler& instance();

  DeviceState& adopt(std::unique_ptr<DeviceState> device);

  /// The one Program with these bytes.
  const Program& embedded_program(std::string_view image);

  [[nodiscard]] Moment now() const { return now_; }

  void submit(Launch& launch);
  void synchronize(DeviceState& device);
  void set_print_sink(DeviceState& device, std::shared_ptr<const PrintSink> sink);

  /// Runs `access` after the launches that it conflicts with, and keeps new ones and other threads back
  /// meanwhile. Throws the buffer's failure instead, if the use reads.
  void lend(const BufferUse& use, const std::function<void()>& access);

 private:
  /// A thread's hold on some buffers, or its place in the line for them.
  struct Claim {
    std::span<const BufferUse> uses;
    std::thread::id thread = std::this_thread::get_id();
    bool granted = false;
  };
  using ClaimHandle = std::list<Claim>::iterator;

  Scheduler();

  ClaimHandle acquire(std::unique_lock<std::mutex>& lock, std::span<const BufferUse> uses);
  void release(ClaimHandle claim);

  void lock_and_drain();
  void resume_in_child();
  void stop();

  /// A running launch never takes this, so a thread that holds it may wait for one.
  std::mutex mutex_;
  std::condition_variable claim_released_;
  /// In order of arrival.
  std::list<Claim> claims_;
  std::atomic<Moment> now_ = 0;
  std::vector<std::unique_ptr<DeviceState>> devices_;
  std::vector<std::shared_ptr<const Program>> embedded_programs_;
};

}  // namespace kw::detail
