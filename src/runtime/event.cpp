#include <kernway/runtime/event.hpp>

#include "runtime/event_state.hpp"

namespace kw {

void Event::wait() const {
  if (state_) state_->wait();
}

bool Event::ready() const { return !state_ || state_->ready(); }

bool Event::cancel() const { return !state_ || state_->cancel(); }

std::chrono::nanoseconds Event::duration() const {
  return state_ ? state_->duration() : std::chrono::nanoseconds{};
}

LaunchReport Event::report() const { return state_ ? state_->report() : LaunchReport{}; }

}  // namespace kw
