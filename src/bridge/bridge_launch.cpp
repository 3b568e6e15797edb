#include "bridge/bridge_launch.hpp"

#include <thread>
#include <utility>

#include "bridge/core.hpp"
#include "bridge/errand.hpp"
#include "bridge/recovery/entry.hpp"
#include "runtime/placement.hpp"

namespace kw::detail {
namespace {

/// Carries a refusal past the runtime, which would try again without counting.
struct LaunchRefused {
  std::exception_ptr error;
};

DeviceState& opened(DeviceState& device) {
  device.open();
  return device;
}

}  // namespace

Attempt::Attempt(Route& route, std::shared_ptr<const Call> call, std::shared_ptr<const PrintSink> print_sink)
    : Launch(route.state, 1),
      route_(route),
      call_(std::move(call)),
      bindings_(call_->arguments.bindings),
      prepared_(*call_, opened(route.state)),
      step_(*this, *call_->kernel, call_->dimensions, 0) {
  // A replay must not wait for threads that may be waiting for it.
  terms_ = {.is_remembered = false, .is_repeatable = true, .waits_for_memory = false};
  print_sink_ = std::move(print_sink);
}

void Attempt::queue(const std::shared_ptr<Attempt>& attempt, const QueueLease& lease,
                    std::span<const BufferUse> uses) {
  try {
    submit(attempt, lease, uses);
  } catch (const LaunchRefused& refusal) {
    Lock lock = lock_runtime();
    release_some_memory(lock, attempt->device());
    std::rethrow_exception(refusal.error);
  }
}

void Attempt::bind(Lock& lock, std::span<const BufferUse> uses) {
  prepared_.bind(lock, *call_, bindings_, uses);
}

providers::Ticket Attempt::issue(providers::Queue& queue) {
  try {
    return queue.launch(prepared_.dispatch(), step_);
  } catch (const OutOfMemoryError&) {
    throw LaunchRefused{
        std::current_exception()};  // NOLINT(*-exception-baseclass): no handler but ours may match.
  }
}

void Attempt::retire() noexcept {
  Launch::retire();
  call_.reset();
  std::exchange(bindings_, {});
}

LiveAttempt::LiveAttempt(Route& route, std::shared_ptr<Errand> errand)
    : Attempt(route, errand->call, nullptr), errand_(std::move(errand)) {
  terms_.is_repeatable = errand_->core->options.exactly_once;
  terms_.waits_for_memory = true;
}

bool LiveAttempt::admit(Lock& lock, std::span<const BufferUse> uses) {
  if (!reserve_place()) return false;
  BridgeCore& core = *errand_->core;
  if (!terms_.is_repeatable) {
    if (!Launch::admit(lock, uses)) return false;
  } else if (damage_ = prune_log(lock, core, route_.device, uses); damage_) {
    return false;
  } else {
    errand_->log(lock, uses);
  }
  errand_->print_sink = core.print_sink;
  if (core.print_sink) print_sink_ = core.print_sink;
  return true;
}

bool LiveAttempt::reserve_place() {
  if (has_place_) return true;
  auto& in_flight = route_.in_flight;
  while (!in_flight.empty() && in_flight.front()->is_over()) in_flight.pop_front();
  has_place_ =
      std::cmp_less(in_flight.size() + route_.reserved, errand_->core->options.max_concurrent_kernels);
  route_.reserved += has_place_ ? 1 : 0;
  return has_place_;
}

void LiveAttempt::release_place() {
  if (std::exchange(has_place_, false)) --route_.reserved;
}

void LiveAttempt::clear_the_way(Lock& lock) {
  release_place();
  if (damage_) return Launch::clear_the_way(lock);
  std::shared_ptr<Errand> oldest = route_.in_flight.empty() ? nullptr : route_.in_flight.front();
  const Unlocked unlocked(lock);
  if (oldest) {
    std::exchange(oldest, nullptr)->settle();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(50));  // Every place is about to be taken.
  }
}

std::shared_ptr<Recipe> LiveAttempt::recipe() const { return errand_->entry; }

void LiveAttempt::was_queued(Lock& lock, std::span<const BufferUse> uses) {
  release_place();
  route_.in_flight.push_back(errand_);
  if (!errand_->entry || !errand_->entry->depends_on_timing()) return;
  std::shared_ptr<Entry> entry = errand_->entry;
  secure_outputs_together(lock, uses);
  const Unlocked unlocked(lock);
  entry.reset();
}

void LiveAttempt::call_off() { errand_->call_off(); }

void LiveAttempt::withdraw() {
  {
    const Lock lock = lock_runtime();
    release_place();
  }
  errand_.reset();
}

void LiveAttempt::retire() noexcept {
  std::exchange(errand_, nullptr)->observe();
  Attempt::retire();
}

}  // namespace kw::detail
