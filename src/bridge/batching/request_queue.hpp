#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <kernway/bridge/batcher.hpp>

#include "runtime/interruption.hpp"

namespace kw::detail {

class RequestQueue;

struct BatchRequest {
  std::shared_ptr<RequestQueue> queue;
  /// Its elements, and after a success its results. While it is in a batch, only the batcher's thread uses
  /// it.
  std::string bytes;
  Deadline deadline;

  /// The queue's mutex guards these.
  Deadline due;
  bool is_queued = false;
  /// Set once, before `has_outcome`. The requests of a launch share it.
  std::shared_ptr<const LaunchReport> outcome;
  std::atomic<bool> has_outcome = false;
};

using Requests = std::span<BatchRequest*>;

/// Where requests wait for a batch, and their callers for an outcome. Whoever gives one first wins: a launch,
/// a cancellation, or anyone who sees that the deadline has passed.
class RequestQueue {
 public:
  RequestQueue(std::string kernel, const BatcherOptions& options, std::size_t batch_size,
               std::size_t batch_bytes);

  const std::size_t batch_size;

  /// The request is queued, or else gets its outcome.
  void admit(const std::shared_ptr<BatchRequest>& request);
  /// Waits until a batch is due. Its requests live until the next call. Returns false when the queue is
  /// closed and empty.
  bool take(std::vector<BatchRequest*>& batch);
  void close();
  /// Closes, and waits until each request has its outcome.
  void drain();

  void count_launch(std::size_t requests);
  /// Between these two, the result is pressed once all of the requests are cancelled.
  std::shared_ptr<Interruption> begin_launch(Requests requests);
  void end_launch();
  void deliver(Requests requests, LaunchReport report);
  bool cancel(BatchRequest& request);
  bool is_ready(BatchRequest& request);
  void wait(BatchRequest& request);

  [[nodiscard]] BatcherStatistics statistics();
  [[nodiscard]] bool is_in_own_process() const;

 private:
  using Count = std::uint64_t BatcherStatistics::*;

  /// Throws kw::Error in the child of a fork, which lacks the batcher's thread.
  void require_own_process() const;
  [[nodiscard]] bool is_batch_full() const;
  void dequeue(BatchRequest& request);
  void settle(BatchRequest& request, std::shared_ptr<const LaunchReport> outcome, Count count);
  template <class Exception>
  void fail(BatchRequest& request, const Exception& error, Count count);
  void time_out(BatchRequest& request);
  /// May let go of the lock.
  void cancel_launch_if_unwanted(std::unique_lock<std::mutex>& lock);

  const std::string kernel_;
  const BatcherOptions options_;
  const std::size_t max_queued_;
  const std::size_t batch_bytes_;
  const unsigned forks_at_birth_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::condition_variable has_outcomes_;
  /// Some are no longer queued, having been cancelled or timed out.
  std::deque<std::shared_ptr<BatchRequest>> waiting_;
  std::vector<std::shared_ptr<BatchRequest>> taken_;
  /// Of the launch under way, with its requests from the first that may lack an outcome.
  std::shared_ptr<Interruption> interruption_;
  Requests launched_;
  std::size_t queued_bytes_ = 0;
  Deadline due_ = Deadline::max();
  bool is_closed_ = false;
  BatcherStatistics statistics_;
};

}  // namespace kw::detail
