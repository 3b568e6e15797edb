#include "bridge/errand.hpp"

#include <tuple>
#include <utility>

#include "bridge/core.hpp"
#include "bridge/recovery/background.hpp"
#include "bridge/recovery/entry.hpp"
#include "bridge/recovery/replay.hpp"
#include "runtime/interruption.hpp"
#include "runtime/scheduler.hpp"

namespace kw::detail {

Errand::Errand(std::shared_ptr<BridgeCore> core, std::shared_ptr<const Call> call, const Steering& steering)
    : core(std::move(core)),
      call(std::move(call)),
      lane_(steering.lane),
      is_timed_(this->core->options.enable_profiling),
      is_remembered_(steering.is_remembered),
      itinerary_(*this->core, *this->call->kernel,
                 steering.device ? this->core->chain.find(*steering.device) : nullptr, false),
      mark_(this->core->telemetry.begin(this->call->kernel->function.name)) {}

void Errand::start() {
  try {
    Interruption::refuse_if_requested();
    queue_somewhere();
  } catch (...) {
    is_remembered_ = false;
    conclude(std::make_shared<Failure>(std::current_exception(), false), false, nullptr);
    throw;
  }
}

// Once an attempt is queued, other threads may end the errand.
void Errand::queue_somewhere() {
  const std::shared_ptr<const Call> kept_call = call;
  while (true) {
    Route& route = itinerary_.next();
    try {
      attempt_ = std::make_shared<LiveAttempt>(route, shared_from_this());
      return Attempt::queue(attempt_, route.lane(lane_), kept_call->arguments.buffers);
    } catch (...) {
      // A launch that is queued has its outcome in its event.
      if (attempt_ && attempt_->fence.queue != nullptr) return;
      if (attempt_) std::exchange(attempt_, nullptr)->withdraw();
      entry.reset();
      if (!blames_device(std::current_exception())) throw;
      attempt_failed(std::current_exception(), false);
    }
  }
}

void Errand::log(Lock& lock, std::span<const BufferUse> uses) {
  if (entry) {
    const Unlocked unlocked(lock);
    entry.reset();
  }
  entry = std::make_shared<Entry>(core, call, attempt_, weak_from_this());
  entry->take_inputs(lock, uses);
}

void Errand::observe() noexcept {
  std::unique_lock lock(mutex_);
  if (stage_ != Stage::running) return;
  failure_ = attempt_->failure();
  duration_ = attempt_->measured_time();
  if (!attempt_->library().empty()) library_ = attempt_->library();
  const bool is_inherited = attempt_->failed_through_its_input();
  if (failure_ && blames_device(failure_->error())) {
    if (entry) {
      attempt_failed(failure_->error(), is_inherited);
      stage_ = Stage::needs_replay;
      return;
    }
    if (!is_inherited) itinerary_.failed_for_good(failure_->error());
  }
  end(lock, attempt_->finished(), is_inherited);
}

void Errand::attempt_failed(const std::exception_ptr& error, bool is_inherited) {
  const std::uint64_t attempts = itinerary_.attempts();
  if (is_inherited) {
    itinerary_.input_was_spoilt(error);
  } else {
    itinerary_.failed(error);
  }
  if (itinerary_.attempts() < attempts) return;  // The device only declined.
  core->telemetry.attempt_failed(mark_, {.kernel = call->kernel->function.name,
                                         .device = itinerary_.device(),
                                         .finished = Clock::now(),
                                         .error = error});
}

void Errand::conclude(std::shared_ptr<Failure> failure, bool is_inherited, const Launch* success) {
  std::unique_lock lock(mutex_);
  failure_ = std::move(failure);
  duration_ = success != nullptr ? success->measured_time() : std::chrono::nanoseconds{};
  library_ = success != nullptr ? success->library() : "";
  end(lock, Clock::now(), is_inherited);
}

void Errand::end(std::unique_lock<std::mutex>& lock, Clock::time_point finished, bool is_inherited) {
  if (!failure_) itinerary_.succeeded();
  if (failure_ && is_remembered_) core->remember(failure_, is_inherited);
  device_ = itinerary_.device();
  detours_ = itinerary_.take_detours();
  core->telemetry.end(mark_,
                      {.kernel = call->kernel->function.name,
                       .device = *device_,
                       .finished = finished,
                       .duration = duration_,
                       .error = failure_ ? failure_->error() : nullptr},
                      itinerary_.attempts());
  // From now on it may be destroyed under the runtime's lock, which these may not.
  const std::tuple released(std::move(core), std::move(call), std::move(entry), std::move(print_sink),
                            std::move(mark_));
  stage_ = Stage::over;
  lock.unlock();
}

void Errand::settle() {
  if (is_over()) return;
  attempt_->fence.wait();
  if (is_over()) return;
  observe();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Entry> failed = entry;
  lock.unlock();
  if (failed && !failed->is_rebuilt()) replay(failed);
}

bool Errand::ready() {
  if (is_over()) return true;
  if (!attempt_->ready()) return false;
  observe();
  if (needs_replay()) settle_in_background(shared_from_this());
  return is_over();
}

void Errand::wait() {
  settle();
  if (failure_) failure_->acknowledge(Scheduler::instance().now());
}

bool Errand::cancel() {
  if (is_over()) return true;
  call_off();
  // A replay that has begun runs to its end.
  return attempt_->cancel() && !needs_replay();
}

std::chrono::nanoseconds Errand::duration() {
  wait();
  if (!is_timed_) throw Error("this launch was not timed: set enable_profiling in the bridge's options");
  return duration_;
}

LaunchReport Errand::report() {
  settle();
  const Device& device = device_.value();
  return {.device = device.id(),
          .provider = device.provider(),
          .library = library_,
          .attempts = itinerary_.attempts(),
          .detours = detours_,
          .error = error_of_waiting()};
}

}  // namespace kw::detail
