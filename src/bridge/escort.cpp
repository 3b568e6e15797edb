#include "bridge/escort.hpp"

#include <utility>

#include "runtime/access.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t max_escorted_launches = 1024;

thread_local Escort* escort_of_thread = nullptr;

}  // namespace

Escort::Escort(const Bridge& bridge, const Device& device)
    : device(device), bridge_(Access::state(bridge).get()), outer_(std::exchange(escort_of_thread, this)) {}

Escort::~Escort() { escort_of_thread = outer_; }

Escort* Escort::of(const Bridge& bridge) {
  Escort* escort = escort_of_thread;
  return escort != nullptr && escort->bridge_ == Access::state(bridge).get() ? escort : nullptr;
}

void Escort::follow(Event event) {
  events_.push_back(std::move(event));
  if (events_.size() > max_escorted_launches) wait_for_oldest();
}

std::exception_ptr Escort::wait() {
  // The latest first, since one replay then serves a whole chain of launches.
  if (events_.size() > 1) static_cast<void>(events_.back().report());
  while (!events_.empty()) wait_for_oldest();
  return error_;
}

void Escort::wait_for_oldest() {
  const LaunchReport report = events_.front().report();
  events_.pop_front();
  if (!error_) error_ = report.error;
  saw_retry_ |= report.attempts > 1;
}

}  // namespace kw::detail
