#include "runtime/device_state.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "runtime/scheduler.hpp"

namespace kw::detail {
namespace {

// A service that handles its errors through buffers may never synchronize.
constexpr std::size_t max_remembered_failures = 256;

// Past this, a new kw::Queue starts behind the work of one that was dropped.
constexpr std::size_t max_busy_spare_queues = 32;

QueueId new_queue_id() {
  static std::atomic<QueueId> last = no_queue;
  return ++last;
}

}  // namespace

DeviceState::DeviceState(std::string provider, providers::Provider& source, std::size_t index,
                         bool is_isolated)
    : provider(std::move(provider)),
      index(index),
      id(this->provider + ":" + std::to_string(index)),
      is_isolated(is_isolated),
      source_(source) {}

DeviceState& DeviceState::create(std::string provider, providers::Provider& source, std::size_t index,
                                 bool is_isolated) {
  return Scheduler::instance().adopt(
      std::unique_ptr<DeviceState>(new DeviceState(std::move(provider), source, index, is_isolated)));
}

const providers::Description& DeviceState::description() {
  if (is_described_) return description_;
  const std::lock_guard starting(starting_);
  if (is_described_) return description_;
  providers::Description found{.name = id};
  try {
    if (may_clean_up_ || !is_lost()) found = source_.describe(index);
  } catch (const Error& error) {
    found.defect = error.what();
  }
  const Lock lock = lock_runtime();
  description_ = std::move(found);
  is_described_ = true;
  return description_;
}

std::string DeviceState::defect() { return is_lost() ? cause_of_loss() : description().defect; }

providers::Executor& DeviceState::open() {
  if (!is_open_) open_once();
  if (is_lost()) {
    throw DeviceError(fmt::format("device {} cannot be used: {}", id, cause_of_loss()),
                      FailureClass::device_lost, FailureEffect::not_started);
  }
  if (!uses_host_memory_) Scheduler::drain_before_exit_handlers();
  return *executor_;
}

void DeviceState::open_once() {
  const std::lock_guard starting(starting_);
  if (is_open_ || is_lost()) return;
  try {
    std::unique_ptr<providers::Executor> executor = source_.open(index);
    const providers::Limits limits = executor->limits();
    const bool uses_host_memory = executor->uses_host_memory();
    std::unique_ptr<providers::Queue> first = executor->create_queue(false);
    std::unique_ptr<providers::Queue> second = uses_host_memory ? nullptr : executor->create_queue(false);
    Scheduler::stop_at_exit();

    const Lock lock = lock_runtime();
    executor_ = std::move(executor);
    limits_ = limits;
    uses_host_memory_ = uses_host_memory;
    default_queue_ =
        std::make_shared<QueueLease>(queues_.emplace_back(*this, std::move(first), false), new_queue_id());
    if (second) transfer_queue_ = &queues_.emplace_back(*this, std::move(second), false);
    is_open_ = true;
  } catch (const Error& error) {
    lose(fmt::format("it did not open: {}", error.what()));
  }
}

std::shared_ptr<QueueLease> DeviceState::lease_queue(bool timed) {
  providers::Executor& executor = open();
  Lock lock = lock_runtime();
  const auto suits = [&](const QueueState* queue) { return queue->timed == timed; };
  auto spare = std::ranges::find_if(
      spare_queues_, [&](QueueState* queue) { return suits(queue) && queue->last().passed(); });
  if (spare == spare_queues_.end() && spare_queues_.size() >= max_busy_spare_queues) {
    spare = std::ranges::find_if(spare_queues_, suits);
  }
  QueueState* queue = nullptr;
  if (spare != spare_queues_.end()) {
    queue = *spare;
    spare_queues_.erase(spare);
  } else {
    lock.unlock();
    std::unique_ptr<providers::Queue> fresh = call([&] { return executor.create_queue(timed); });
    lock.lock();
    queue = &queues_.emplace_back(*this, std::move(fresh), timed);
  }
  return std::make_shared<QueueLease>(*queue, new_queue_id());
}

void DeviceState::take_back(QueueState& queue) {
  const Lock lock = lock_runtime();
  spare_queues_.push_back(&queue);
}

Fences DeviceState::queued_work() {
  Fences ends;
  for (QueueState& queue : queues_) ends.add(queue.last());
  return ends;
}

void DeviceState::drain(Lock& lock) {
  std::vector<Fence> ends;
  ends.reserve(queues_.size());
  for (QueueState& queue : queues_) ends.push_back(queue.last());
  const Unlocked unlocked(lock);
  for (const Fence& end : ends) {
    // A command can retire as soon as its observer has been told, a moment before its ticket completes.
    if (!end.passed() || (end.ticket != 0 && may_clean_up_)) end.queue->wait(end.ticket);
  }
}

void DeviceState::notice(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError& failure) {
    if (failure.failure_class() == FailureClass::device_lost)
      lose(fmt::format("it was lost: {}", failure.what()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): no other error speaks of the device.
  }
}

void DeviceState::lose(std::string cause) {
  auto first = std::make_unique<const std::string>(std::move(cause));
  if (const std::string* none = nullptr; loss_.compare_exchange_strong(none, first.get())) {
    static_cast<void>(first.release());  // NOLINT(*-unused-return-value): loss_ keeps it for good.
  }
}

void DeviceState::dispose(std::shared_ptr<const void> object) {
  if (may_clean_up_) return;
  const Lock lock = lock_runtime();
  never_destroyed_.push_back(std::move(object));
}

void DeviceState::remember(std::shared_ptr<Failure> failure) {
  const std::lock_guard lock(failures_mutex_);
  std::erase_if(failures_, [](const auto& earlier) { return earlier->acknowledged(); });
  // The limit is for each queue, so that one's neglect hides no error of another, and a loose one for all.
  const auto of_queue =
      std::ranges::count(failures_, failure->queue, [](const auto& each) { return each->queue; });
  if (std::cmp_less(of_queue, max_remembered_failures)) {
    if (failures_.size() == 16 * max_remembered_failures) failures_.pop_back();
    failures_.push_back(std::move(failure));
  }
}

void DeviceState::report_failure(QueueId queue) {
  std::shared_ptr<Failure> failure;
  {
    const Lock lock = lock_runtime();
    const std::lock_guard failures_lock(failures_mutex_);
    const auto is_wanted = [&](const auto& each) {
      return (queue == no_queue || each->queue == queue) && !each->acknowledged();
    };
    const auto first = std::ranges::find_if(failures_, is_wanted);
    if (first == failures_.end()) return;
    failure = *first;
    std::erase_if(failures_,
                  [&](const auto& each) { return is_wanted(each) && each->error() == failure->error(); });
  }
  failure->report(Scheduler::instance().now());
}

void DeviceState::stop() {
  if (is_open_ && may_clean_up_.exchange(false)) executor_->stop();
}

void DeviceState::after_fork() {
  std::construct_at(&starting_);  // A thread that is gone may have held it.
  pool.after_fork();
  if (is_lost() && !may_clean_up_) return;
  if (is_open_ ? executor_->after_fork() : source_.survives_fork()) return;
  may_clean_up_ = false;
  lose("it does not work in the child of a fork; fork before using it, or start a new program");
}

}  // namespace kw::detail
