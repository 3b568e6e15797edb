#include "bridge/routing/itinerary.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <thread>

#include <fmt/format.h>

#include "bridge/core.hpp"
#include "bridge/error_as.hpp"
#include "ir/traits.hpp"

namespace kw::detail {
namespace {

constexpr std::chrono::seconds longest_backoff{1};

/// A timeout is `transient` if the launch was called off before it ran, and a `kernel_bug` if the CPU
/// interrupted it.
std::optional<FailureClass> class_of_timeout(const std::exception_ptr& error) {
  const std::optional<TimeoutError> timeout = error_as<TimeoutError>(error);
  return timeout ? std::optional(timeout->failure_class()) : std::nullopt;
}

bool is_unchecked(const KernelState& kernel) {
  return std::ranges::none_of(kernel.report_sites, [](const ir::Op* site) {
    return ir::is_check(site->code) && site->code != ir::Opcode::check;
  });
}

/// Drivers and workers tell only in words why a device was lost.
bool tells_of_a_wild_access(std::string_view reason) {
  constexpr std::array signs{
      "SIGSEGV", "SIGBUS", "SIGFPE", "_ILLEGAL_ADDRESS", "_MISALIGNED_ADDRESS", "overwrote the memory"};
  return std::ranges::any_of(signs, [&](const char* sign) { return reason.find(sign) != reason.npos; });
}

/// An error of the same kind, with other words.
std::exception_ptr reworded(const std::exception_ptr& error, const std::string& message) {
  try {
    if (error) std::rethrow_exception(error);
    return std::make_exception_ptr(DeviceError(message, FailureClass::transient, FailureEffect::not_started));
  } catch (const OutOfMemoryError&) {
    return std::make_exception_ptr(OutOfMemoryError(message));
  } catch (const CancelledError& cause) {
    return std::make_exception_ptr(CancelledError(message, cause.effect()));
  } catch (const TimeoutError& cause) {
    return std::make_exception_ptr(TimeoutError(message, cause.failure_class(), cause.effect()));
  } catch (const DeviceError& cause) {
    return std::make_exception_ptr(DeviceError(message, cause.failure_class(), cause.effect()));
  } catch (const UnsupportedError&) {
    return std::make_exception_ptr(UnsupportedError(message));
  }
}

}  // namespace

Route& Itinerary::next() {
  if (final_error_) std::rethrow_exception(final_error_);
  if (is_called_off_) {
    throw CancelledError(fmt::format("kernel '{}' was cancelled, by its owner or by a reset of the bridge",
                                     kernel_.function.name),
                         FailureEffect::not_started);
  }
  Route* route = first_pass();
  if (route == nullptr) route = last_resort();
  if (route == nullptr) give_up();
  attempted_ = route;
  ++attempts_;
  return *route;
}

Route* Itinerary::first_pass() {
  for (;; has_left_position_ = true) {
    if (has_left_position_) advance();
    if (position_ == nullptr) return nullptr;
    if (may_go_to(*position_)) return position_;
  }
}

void Itinerary::advance() {
  has_left_position_ = false;
  if (!std::exchange(has_begun_, true) && preferred_ != nullptr) {
    position_ = preferred_;
    return;
  }
  for (position_ = nullptr; position_ == nullptr && !is_past_the_end_;) {
    if (reached_ != nullptr && reached_->is_available()) ++devices_passed_;
    reached_ = reached_ == nullptr ? &core_.chain.first() : core_.chain.after(*reached_);
    is_past_the_end_ = reached_ == nullptr;
    const auto& skipped = is_past_the_end_ ? core_.chain.unavailable_last() : reached_->unavailable_before;
    detours_.insert(detours_.end(), skipped.begin(), skipped.end());
    if (reached_ != preferred_) position_ = reached_;
  }
}

bool Itinerary::may_go_to(Route& route) {
  const auto pass_over = [&](std::string reason, bool for_good) {
    // The attempt that lost the device has told why.
    if (&route != attempted_) detours_.push_back({route.device.id(), false, std::move(reason)});
    visit_to(route).is_spent = for_good;
    return false;
  };
  const bool ends_the_chain = core_.options.fallback_to_cpu && route.state.provider == "cpu";
  if (devices_passed_ >= core_.options.max_devices && !ends_the_chain) {
    return pass_over("max_devices devices ahead of it are in use", true);
  }
  if (const char* danger = danger_on(route)) return pass_over(danger, true);
  if (std::optional<Route::Obstacle> obstacle = route.obstacle_to(kernel_)) {
    const bool is_under_way = is_accepted_ || attempts_ > 0;
    return pass_over(std::move(obstacle->reason), !obstacle->is_doubtful && !is_under_way);
  }
  if (&route == attempted_) pause_before_retry(route);
  return true;
}

const char* Itinerary::danger_on(const Route& route) const {
  if (route.state.is_isolated) return nullptr;
  if (is_deadly_)
    return "the kernel is unchecked and has crashed a device, and this one is not isolated; with its checks "
           "it would name any bad access";
  if (timeouts_ > 0 && route.state.provider != "cpu") {
    return "the launch has timed out before, and this device could not stop it, since it is not isolated";
  }
  return nullptr;
}

Route* Itinerary::last_resort() {
  for (Visit& visit : visits_) {
    Route& route = *visit.route;
    // An endless kernel is not worth a third wait.
    visit.is_spent |=
        (visit.has_timed_out && timeouts_ > 1) || danger_on(route) != nullptr || route.state.is_closed();
    if (visit.is_spent) continue;
    try {
      pause_before_retry(route);
      route.revive();
      return &route;
    } catch (const Error& error) {
      detours_.push_back({route.device.id(), false, error.what()});
      visit.is_spent = true;
    }
  }
  return nullptr;
}

Itinerary::Visit& Itinerary::visit_to(Route& route) {
  const auto known = std::ranges::find(visits_, &route, &Visit::route);
  return known != visits_.end() ? *known : visits_.emplace_back(Visit{&route});
}

void Itinerary::pause_before_retry(Route& route) {
  const std::int64_t failures = visit_to(route).failures;
  if (failures == 0) return;
  core_.telemetry.note(Incident::retry, route.device);
  std::chrono::nanoseconds pause = core_.options.retry_backoff;
  for (std::int64_t earlier = 1; earlier < failures && 2 * pause <= longest_backoff; ++earlier) pause *= 2;
  // Jitter keeps the victims of one fault from returning all at once.
  thread_local std::minstd_rand random(std::random_device{}());
  std::this_thread::sleep_for(pause * std::uniform_real_distribution(0.5, 1.0)(random));
}

void Itinerary::succeeded() {
  attempted_->succeeded(kernel_);
  if (position_ == nullptr) attempted_->close_breaker();  // The last resort has done a probe's work.
  if (attempted_ != preferred_ && attempted_ != &core_.chain.first()) {
    core_.telemetry.note(Incident::fallback, attempted_->device);
  }
}

void Itinerary::failed(const std::exception_ptr& error) {
  Route& route = *attempted_;
  Visit& visit = visit_to(route);
  const bool is_refusal = error_as<UnsupportedError>(error).has_value();
  const std::string& reason =
      detours_.emplace_back(Detour{route.device.id(), !is_refusal, words_of(error)}).reason;
  if (!is_refusal || !last_error_) last_error_ = error;
  if (is_refusal) {
    --attempts_;
    visit.is_spent = has_left_position_ = true;
    return;
  }

  if (is_called_off_) return;  // That says nothing about the device.
  const std::optional<FailureClass> timeout = class_of_timeout(error);
  if (timeout == FailureClass::kernel_bug) {
    final_error_ = error;
    return;
  }
  const bool timed_out = timeout == FailureClass::device_lost;
  timeouts_ += timed_out ? 1 : 0;
  visit.has_timed_out |= timed_out;
  if (!timed_out && is_unchecked(kernel_)) {
    const bool lost_a_worker = route.state.is_isolated && route.state.is_lost();
    is_deadly_ |= tells_of_a_wild_access(reason) || (lost_a_worker && ++visit.losses > 1);
  }
  visit.is_spent = ++visit.failures > core_.options.max_retries;
  if (visit.is_spent || timed_out) {
    has_left_position_ = true;
    route.gave_up(kernel_, reason);
  }
}

void Itinerary::failed_for_good(const std::exception_ptr& error) {
  if (!is_called_off_ && class_of_timeout(error) != FailureClass::kernel_bug)
    attempted_->gave_up(kernel_, words_of(error));
}

void Itinerary::input_was_spoilt(const std::exception_ptr& error) {
  detours_.push_back({attempted_->device.id(), true, "its input was spoilt: " + words_of(error)});
}

const Device& Itinerary::device() const {
  return (attempted_ != nullptr ? *attempted_ : core_.chain.first()).device;
}

void Itinerary::give_up() {
  if (detours_.size() == 1 && last_error_) {
    final_error_ = last_error_;
  } else {
    std::string message =
        fmt::format("kernel '{}' could not run on any device, after {} attempt{}:", kernel_.function.name,
                    attempts_, attempts_ == 1 ? "" : "s");
    // The last word on each device is enough.
    for (auto detour = detours_.begin(); detour != detours_.end(); ++detour) {
      if (std::ranges::find(detour + 1, detours_.end(), detour->device, &Detour::device) != detours_.end())
        continue;
      message += fmt::format("\n  {}: {}", detour->device, detour->reason);
    }
    final_error_ = reworded(last_error_, message);
  }
  std::rethrow_exception(final_error_);
}

}  // namespace kw::detail
