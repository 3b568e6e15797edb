#include "providers/opencl/timeline.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "providers/abandonment.hpp"

namespace kw::providers::opencl {

Ticket Timeline::push(Command command) {
  const std::lock_guard lock(mutex_);
  commands_.push_back(std::move(command));
  return completed_ + commands_.size();
}

Ticket Timeline::next_ticket() const {
  const std::lock_guard lock(mutex_);
  return completed_ + commands_.size() + 1;
}

bool Timeline::with_last_event(Ticket ticket, const std::function<void(cl_event)>& use) const {
  const std::lock_guard lock(mutex_);
  if (ticket <= completed_) return false;
  use(commands_.at(ticket - completed_ - 1).steps.back().event.get());
  return true;
}

Ticket Timeline::retire(Ticket until, bool may_wait) {
  std::unique_lock lock(mutex_);
  while (completed_ < until && !commands_.empty()) {
    if (turn_is_taken_) {
      if (!may_wait) break;
      turn_ended_.wait(lock);
      continue;
    }
    turn_is_taken_ = true;
    const Command& command = commands_.front();
    lock.unlock();
    const bool retires = may_wait || context_.is_abandoned() ||
                         status_of(context_.driver, command.steps.back().event.get()) <= CL_COMPLETE;
    if (retires) {
      for (const auto& [other, ticket] : command.follows) other->wait(ticket);
      command.observer->finished(outcome_of(command));
    }
    lock.lock();
    turn_is_taken_ = false;
    turn_ended_.notify_all();
    if (!retires) break;
    if (context_.is_abandoned()) keep_for_good(std::make_shared<Command>(std::move(commands_.front())));
    commands_.pop_front();
    ++completed_;
  }
  return completed_;
}

Outcome Timeline::outcome_of(const Command& command) const {
  // From the last, so that the thread sleeps once. The earliest failure is the cause of the others.
  cl_int failure = CL_SUCCESS;
  for (const Command::Step& step : std::views::reverse(command.steps)) {
    if (const cl_int status = context_.await(step.event.get()); status != CL_COMPLETE) failure = status;
  }

  Outcome outcome{.abandoned = context_.is_abandoned()};
  try {
    constexpr FailureEffect effect = FailureEffect::may_have_written;
    if (failure != CL_SUCCESS) {
      const std::string action = command.kernel_name != nullptr
                                     ? fmt::format("{} '{}'", command.action, *command.kernel_name)
                                     : command.action;
      outcome.error = context_.error_for(failure, action, effect);
    } else {
      outcome.error = command.error ? command.error : context_.loss(effect);
    }
    if (timed_ && !outcome.error) outcome.duration = duration_of(command);
    if (command.collect) command.collect(outcome);
  } catch (...) {
    outcome.error = std::current_exception();
  }
  return outcome;
}

std::chrono::nanoseconds Timeline::duration_of(const Command& command) const {
  cl_event first = nullptr;
  cl_event last = nullptr;
  for (const Command::Step& step : command.steps) {
    if (!step.is_work) continue;
    last = step.event.get();
    if (first == nullptr) first = last;
  }
  if (first == nullptr) return {};
  const auto time_of = [&](cl_event event, cl_profiling_info moment) {
    cl_ulong time = 0;
    const cl_int status =
        context_.driver->clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr);
    if (status != CL_SUCCESS) {
      std::rethrow_exception(context_.error_for(status, "time a command", FailureEffect::may_have_written));
    }
    return time;
  };
  const cl_ulong start = time_of(first, CL_PROFILING_COMMAND_START);
  return std::chrono::nanoseconds(std::max(time_of(last, CL_PROFILING_COMMAND_END), start) - start);
}

}  // namespace kw::providers::opencl
