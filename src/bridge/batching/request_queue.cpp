#include "bridge/batching/request_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bridge/batching/forks.hpp"

namespace kw::detail {
namespace {

/// Some libraries overflow on the largest time.
template <class Condition>
bool wait_by(std::condition_variable& signal, std::unique_lock<std::mutex>& lock, Deadline deadline,
             const Condition& condition) {
  if (deadline != Deadline::max()) return signal.wait_until(lock, deadline, condition);
  signal.wait(lock, condition);
  return true;
}

}  // namespace

RequestQueue::RequestQueue(std::string kernel, const BatcherOptions& options, std::size_t batch_size,
                           std::size_t batch_bytes)
    : batch_size(batch_size),
      kernel_(std::move(kernel)),
      options_(options),
      max_queued_(options.max_queued),
      batch_bytes_(batch_bytes),
      forks_at_birth_(forks_so_far()) {}

bool RequestQueue::is_in_own_process() const { return forks_so_far() == forks_at_birth_; }

void RequestQueue::require_own_process() const {
  if (!is_in_own_process()) throw Error("a kw::Batcher does not survive a fork; make a new one in the child");
}

bool RequestQueue::is_batch_full() const {
  return statistics_.queued >= batch_size || queued_bytes_ >= batch_bytes_;
}

void RequestQueue::dequeue(BatchRequest& request) {
  request.is_queued = false;
  queued_bytes_ -= request.bytes.size();
  if (--statistics_.queued == 0) due_ = Deadline::max();
}

void RequestQueue::settle(BatchRequest& request, std::shared_ptr<const LaunchReport> outcome, Count count) {
  request.outcome = std::move(outcome);
  request.has_outcome.store(true, std::memory_order_release);
  ++(statistics_.*count);
}

template <class Exception>
void RequestQueue::fail(BatchRequest& request, const Exception& error, Count count) {
  if (request.is_queued) {
    dequeue(request);
    std::string().swap(request.bytes);
    has_room_.notify_one();
  }
  settle(request, std::make_shared<LaunchReport>(LaunchReport{.error = std::make_exception_ptr(error)}),
         count);
  has_outcomes_.notify_all();
}

void RequestQueue::time_out(BatchRequest& request) {
  fail(request,
       TimeoutError(fmt::format("a request for kernel '{}' has passed its deadline", kernel_),
                    FailureClass::transient, FailureEffect::not_started),
       &BatcherStatistics::timed_out);
}

void RequestQueue::admit(const std::shared_ptr<BatchRequest>& request) {
  require_own_process();
  const Deadline arrival = Deadline::clock::now();
  std::unique_lock lock(mutex_);
  const auto may_enter = [&] { return is_closed_ || statistics_.queued < max_queued_; };
  if (request->deadline <= arrival) return time_out(*request);
  if (!may_enter() && options_.when_full == WhenFull::reject) {
    return fail(
        *request,
        QueueFullError(fmt::format("the batcher of kernel '{}' already has {} requests queued, which is "
                                   "its max_queued",
                                   kernel_, max_queued_)),
        &BatcherStatistics::rejected);
  }
  if (!wait_by(has_room_, lock, request->deadline, may_enter)) return time_out(*request);
  if (is_closed_) {
    return fail(*request,
                CancelledError(fmt::format("the batcher of kernel '{}' is closed", kernel_),
                               FailureEffect::not_started),
                &BatcherStatistics::cancelled);
  }

  if (waiting_.size() / 2 >= max_queued_) std::erase_if(waiting_, [](auto& old) { return !old->is_queued; });
  waiting_.push_back(request);
  request->is_queued = true;
  // Half of the time until the deadline is left for the launch.
  request->due =
      arrival + std::min<Deadline::duration>(options_.max_delay, (request->deadline - arrival) / 2);
  const bool was_full = is_batch_full();
  ++statistics_.queued;
  queued_bytes_ += request->bytes.size();
  const bool is_news = request->due < due_ || (!was_full && is_batch_full());
  due_ = std::min(due_, request->due);
  lock.unlock();
  if (is_news) has_work_.notify_one();
}

bool RequestQueue::take(std::vector<BatchRequest*>& batch) {
  batch.clear();
  std::unique_lock lock(mutex_);
  // Callers need not wait while the last batch is freed.
  std::vector<std::shared_ptr<BatchRequest>> served = std::exchange(taken_, {});
  lock.unlock();
  served.clear();
  lock.lock();
  taken_ = std::move(served);

  while (!is_closed_ && !is_batch_full() && Deadline::clock::now() < due_) {
    const Deadline due = due_;
    wait_by(has_work_, lock, due, [&] { return is_closed_ || is_batch_full() || due_ != due; });
  }
  const Deadline now = Deadline::clock::now();
  for (std::size_t bytes = 0; !waiting_.empty() && batch.size() < batch_size; waiting_.pop_front()) {
    BatchRequest& request = *waiting_.front();
    if (request.is_queued && request.deadline <= now) time_out(request);
    if (!request.is_queued) continue;
    bytes += request.bytes.size();
    if (bytes > batch_bytes_ && !batch.empty()) break;
    dequeue(request);
    batch.push_back(&request);
    taken_.push_back(std::move(waiting_.front()));
  }
  if (!is_batch_full()) {
    due_ = Deadline::max();
    for (const auto& request : waiting_) due_ = request->is_queued ? std::min(due_, request->due) : due_;
  }
  has_room_.notify_all();
  return !batch.empty() || !is_closed_;
}

void RequestQueue::close() {
  require_own_process();
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  has_work_.notify_one();
  has_room_.notify_all();
}

void RequestQueue::drain() {
  close();
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<BatchRequest>> admitted = taken_;
  admitted.insert(admitted.end(), waiting_.begin(), waiting_.end());
  lock.unlock();
  for (const std::shared_ptr<BatchRequest>& request : admitted) wait(*request);
}

void RequestQueue::count_launch(std::size_t requests) {
  const std::lock_guard lock(mutex_);
  ++statistics_.launches;
  statistics_.largest_batch = std::max<std::uint64_t>(statistics_.largest_batch, requests);
}

void RequestQueue::cancel_launch_if_unwanted(std::unique_lock<std::mutex>& lock) {
  while (!launched_.empty() && launched_.front()->outcome) launched_ = launched_.subspan(1);
  if (!launched_.empty() || !interruption_) return;
  const std::shared_ptr<Interruption> interruption = std::exchange(interruption_, nullptr);
  lock.unlock();
  interruption->press();
}

std::shared_ptr<Interruption> RequestQueue::begin_launch(Requests requests) {
  auto interruption = std::make_shared<Interruption>(Interruption::Reach::own_launch);
  std::unique_lock lock(mutex_);
  launched_ = requests;
  interruption_ = interruption;
  cancel_launch_if_unwanted(lock);
  return interruption;
}

void RequestQueue::end_launch() {
  const std::lock_guard lock(mutex_);
  launched_ = {};
  interruption_.reset();
}

void RequestQueue::deliver(Requests requests, LaunchReport report) {
  const Count count = report.error ? &BatcherStatistics::failed : &BatcherStatistics::succeeded;
  const auto outcome = std::make_shared<const LaunchReport>(std::move(report));
  const Deadline now = Deadline::clock::now();
  std::unique_lock lock(mutex_);
  for (BatchRequest* request : requests) {
    if (request->outcome) continue;
    if (request->deadline <= now) {
      time_out(*request);
    } else {
      settle(*request, outcome, count);
    }
  }
  lock.unlock();
  has_outcomes_.notify_all();
}

bool RequestQueue::cancel(BatchRequest& request) {
  if (is_ready(request)) return false;
  std::unique_lock lock(mutex_);
  if (request.outcome) return false;
  fail(request,
       CancelledError(fmt::format("a request for kernel '{}' was cancelled", kernel_),
                      FailureEffect::not_started),
       &BatcherStatistics::cancelled);
  cancel_launch_if_unwanted(lock);
  return true;
}

bool RequestQueue::is_ready(BatchRequest& request) {
  if (request.has_outcome.load(std::memory_order_acquire)) return true;
  require_own_process();
  if (request.deadline == Deadline::max() || Deadline::clock::now() < request.deadline) return false;
  const std::lock_guard lock(mutex_);
  if (!request.outcome) time_out(request);
  return true;
}

void RequestQueue::wait(BatchRequest& request) {
  if (is_ready(request)) return;
  std::unique_lock lock(mutex_);
  if (!wait_by(has_outcomes_, lock, request.deadline, [&] { return request.outcome != nullptr; }))
    time_out(request);
}

BatcherStatistics RequestQueue::statistics() {
  require_own_process();
  const std::lock_guard lock(mutex_);
  return statistics_;
}

}  // namespace kw::detail
