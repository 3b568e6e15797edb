#include "grains/shards/tenancy.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "bridge/error_as.hpp"

namespace kw::detail {
namespace {

std::exception_ptr stall_because(const std::string& why) {
  return std::make_exception_ptr(DeviceError(
      fmt::format("no device of the bridge can run the silo's grains, whose messages wait: {}", why),
      FailureClass::transient, FailureEffect::not_started));
}

}  // namespace

Seat& Tenancy::seat() {
  if (seat_ != nullptr) return *seat_;
  Seat& chosen = find_seat(nullptr);
  Seat& first = placement_.first();
  if (chosen.route.state.provider != first.route.state.provider) origin_ = &first;
  move_to(chosen, false);
  return chosen;
}

void Tenancy::set_bytes(std::uint64_t bytes) {
  if (seat_ != nullptr) seat_->bytes += bytes - bytes_;
  bytes_ = bytes;
}

void Tenancy::succeeded() {
  if (kernel_ != nullptr) seat_->route.succeeded(*kernel_);
  failures_ = 0;
  given_up_.clear();
  placement_.trouble.end();
}

void Tenancy::failed(const std::exception_ptr& error) {
  using namespace std::chrono_literals;
  Seat& seat = *seat_;
  ++retries;
  if (kernel_ != nullptr && error_as<UnsupportedError>(error)) {
    seat.unsupported.insert(kernel_);
  } else if (failures_ < placement_.options.max_retries && Placement::works(seat, kernel_)) {
    const auto pause = std::min<std::chrono::nanoseconds>(placement_.options.retry_backoff, 1s);
    const std::int64_t doublings = std::min<std::int64_t>(failures_++, 10);
    if (placement_.trouble.is_stalled()) return placement_.trouble.stall(stall_because(words_of(error)));
    return std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(pause * (1U << doublings), 1s));
  } else if (kernel_ != nullptr) {
    seat.route.gave_up(*kernel_, words_of(error));
  }
  failures_ = 0;
  given_up_.push_back(&seat);
  Seat& next = find_seat(error);
  if (&next == &seat) return;
  if (origin_ == nullptr) origin_ = &seat;
  move_to(next, true);
}

Seat& Tenancy::find_seat(std::exception_ptr reason) {
  if (Seat* chosen = placement_.choose(kernel_, bytes_, given_up_)) return *chosen;
  reason = stall_because(reason ? words_of(reason) : placement_.first().route.health().reason);
  while (true) {
    placement_.trouble.stall(reason);
    given_up_.clear();
    if (Seat* open = placement_.last_resort(kernel_)) return *open;
  }
}

void Tenancy::move_to(Seat& seat, bool has_failed) {
  Placement::enter(seat);
  seat.bytes += bytes_;
  if (seat_ != nullptr) {
    seat_->bytes -= bytes_;
    Placement::leave(*seat_, has_failed);
    ++moves;
  }
  seat_ = &seat;
  // A device that fails again and again is tried ever more seldom, since each try moves the shard twice.
  constexpr std::chrono::nanoseconds longest = std::chrono::minutes(1);
  const std::chrono::nanoseconds shortest = std::min(placement_.options.probe_interval, longest);
  return_interval_ = std::clamp(has_failed ? 2 * return_interval_ : return_interval_, shortest, longest);
  return_due_ = std::chrono::steady_clock::now() + return_interval_;
}

bool Tenancy::return_if_possible() {
  if (origin_ == nullptr || seat_ == nullptr) return false;
  const SteadyTime now = std::chrono::steady_clock::now();
  if (now < return_due_) return false;
  return_due_ = now + return_interval_;
  if (origin_ != seat_ && (!origin_->route.is_available() || origin_->unsupported.contains(kernel_)))
    return false;
  Seat* chosen = placement_.choose(kernel_, bytes_);
  if (chosen == nullptr) return false;
  if (chosen->route.state.provider == origin_->route.state.provider) origin_ = nullptr;
  if (chosen == seat_) return false;
  move_to(*chosen, false);
  return true;
}

void Tenancy::leave() {
  set_bytes(0);
  if (seat_ != nullptr) Placement::leave(*seat_, false);
  seat_ = origin_ = nullptr;
}

}  // namespace kw::detail
