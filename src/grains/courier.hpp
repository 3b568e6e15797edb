#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "grains/outputs.hpp"
#include "grains/subscribers.hpp"
#include "platform/thread.hpp"

namespace kw::detail {

/// Delivers outputs. It calls users' functions on a thread of its own, so that they hold up no round.
class Courier {
 public:
  /// `delivered` is called whenever waiting() has fallen.
  Courier(const SiloOptions& options, std::function<void()> delivered)
      : failures_(options.on_failure), delivered_(std::move(delivered)) {}

  /// Releases the replies at once, and leaves `outputs` empty.
  void deliver(Outputs& outputs);
  [[nodiscard]] std::int64_t waiting() const { return waiting_; }
  /// Delivers all that it has.
  void stop();

  [[nodiscard]] bool is_this_thread() const;

 private:
  void run();
  void call_subscribers(const Outputs& outputs);

  FailureReporter failures_;
  const std::function<void()> delivered_;
  std::atomic<std::int64_t> waiting_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Outputs> queue_;
  bool is_stopping_ = false;
  platform::Thread thread_;
};

}  // namespace kw::detail
