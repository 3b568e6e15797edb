#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <kernway/providers/provider.hpp>
#include <kernway/runtime/memory_statistics.hpp>

#include "runtime/failure.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/queue_state.hpp"

namespace kw::detail {

class BufferState;

/// What all handles to one device share. It lives as long as the process. Call its functions without the
/// runtime's lock, unless a comment says otherwise.
class DeviceState {
 public:
  /// `source` has counted its devices. Nothing is asked of it yet.
  static DeviceState& create(std::string provider, providers::Provider& source, std::size_t index,
                             bool is_isolated = false);

  const std::string provider;
  const std::size_t index;
  const std::string id;
  const bool is_isolated;

  /// Asked of the provider on first use, since that is slow and most programs never look.
  const providers::Description& description();
  /// Why it can run no kernel at all; empty if it can.
  std::string defect();

  /// Opens it on first use. Throws kw::DeviceError if it is lost.
  providers::Executor& open();
  /// It never opens the device.
  std::optional<DeviceSensors> sensors_if_open() {
    if (!is_open_ || is_lost()) return std::nullopt;
    return executor().sensors();
  }

  /// These five are valid once open() has returned, with or without the lock.
  [[nodiscard]] providers::Executor& executor() const { return *executor_; }
  [[nodiscard]] const providers::Limits& limits() const { return limits_; }
  [[nodiscard]] bool uses_host_memory() const { return uses_host_memory_; }
  [[nodiscard]] const std::shared_ptr<QueueLease>& default_queue() const { return default_queue_; }
  /// For copies that the host waits for, which must not stand behind unrelated kernels.
  [[nodiscard]] QueueState& transfer_queue() const { return *transfer_queue_; }

  std::shared_ptr<QueueLease> lease_queue(bool timed);
  void take_back(QueueState& queue);
  /// The end of each queue. The lock is held.
  [[nodiscard]] Fences queued_work();
  /// Leaves the queues empty in the provider's eyes too, if nothing is queued meanwhile.
  void drain(Lock& lock);

  /// Runs calls of the provider, and notices if they lose the device.
  template <class Action>
  auto call(Action&& action) {
    try {
      return std::forward<Action>(action)();
    } catch (const DeviceError&) {
      notice(std::current_exception());
      throw;
    }
  }
  /// Marks the device as lost if the error says so. An observer may call these three.
  void notice(const std::exception_ptr& error) noexcept;
  [[nodiscard]] bool is_lost() const { return loss_ != nullptr; }
  [[nodiscard]] const std::string& cause_of_loss() const { return *loss_; }

  /// Destroys something that the executor made, unless that is no longer safe.
  void dispose(std::shared_ptr<const void> object);
  /// False at exit, when a driver may already be gone, and in a child that the device did not survive.
  [[nodiscard]] bool may_clean_up() const { return may_clean_up_; }

  /// Keeps the failure for synchronize(). An observer may call it.
  void remember(std::shared_ptr<Failure> failure);
  /// Throws, once, the earliest failure of that queue, or of any for no_queue, whose event nobody has waited
  /// for.
  void report_failure(QueueId queue);

  /// The queues are empty. For the second, the lock is held.
  void stop();
  void after_fork();

  /// Keeps the printf calls of this device's kernels apart.
  std::mutex print_mutex;

  /// The rest is guarded by the runtime's lock.
  std::shared_ptr<const PrintSink> print_sink;
  MemoryPool pool{*this};
  /// The pool keeps the figures on allocations up to date.
  MemoryStatistics statistics;
  /// The buffers that have memory here, least recently used first.
  std::list<BufferState*> residents;

 private:
  DeviceState(std::string provider, providers::Provider& source, std::size_t index, bool is_isolated);

  void open_once();
  void lose(std::string cause);

  providers::Provider& source_;

  /// Held while the provider describes or opens the device.
  std::mutex starting_;
  std::atomic<bool> is_described_ = false;
  providers::Description description_;
  std::atomic<bool> is_open_ = false;

  std::unique_ptr<providers::Executor> executor_;
  providers::Limits limits_;
  bool uses_host_memory_ = false;
  std::shared_ptr<QueueLease> default_queue_;
  QueueState* transfer_queue_ = nullptr;

  std::atomic<const std::string*> loss_ = nullptr;
  std::atomic<bool> may_clean_up_ = true;

  /// Guarded by the runtime's lock.
  std::deque<QueueState> queues_;
  std::deque<QueueState*> spare_queues_;
  std::vector<std::shared_ptr<const void>> never_destroyed_;

  /// Taken by observers, or after the runtime's lock, so no fork finds it held.
  std::mutex failures_mutex_;
  std::deque<std::shared_ptr<Failure>> failures_;
};

}  // namespace kw::detail
