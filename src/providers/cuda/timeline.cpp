#include "providers/cuda/timeline.hpp"

#include <algorithm>
#include <chrono>

#include "providers/spinner.hpp"

namespace kw::providers::cuda {
namespace {

/// Bounds how much later work a wait may cover, and lets a busy stream retire its steps.
constexpr Timeline::Position steps_between_marks = 64;
/// A full card may refuse an event just when making room needs one.
constexpr std::size_t reserved_marks = 32;

}  // namespace

Timeline::Timeline(const Context& context, bool timed)
    : context_(context), timed_(timed), stream_(context.create_stream()) {
  const Driver& driver = context.driver();
  while (spare_marks_.size() < reserved_marks) {
    spare_marks_.push_back(std::make_shared<Owned<api::Event>>(
        context.create("create an event", driver.event_create, driver.event_destroy,
                       timed ? 0U : api::event_disable_timing)));
  }
  context.add_stream(stream());
}

// Nothing could get a thread out of cuEventSynchronize.
api::Result Timeline::await(api::Event event) const {
  for (Spinner spinner;; spinner.pause()) {
    const api::Result result = context_.driver().event_query(event);
    if (result != api::Result::not_ready || context_.is_lost()) return result;
  }
}

Mark Timeline::record_mark() {
  const Driver& driver = context_.driver();
  Mark mark;
  api::Result result = api::Result::success;
  if (spare_marks_.empty()) {
    api::Event event = nullptr;
    result = driver.event_create(&event, timed_ ? 0 : api::event_disable_timing);
    if (result == api::Result::success) {
      mark = std::make_shared<Owned<api::Event>>(context_, event, driver.event_destroy);
    }
  } else {
    mark = std::move(spare_marks_.back());
    spare_marks_.pop_back();
  }
  if (mark) result = driver.event_record(mark->get(), stream());
  if (result == api::Result::success) return mark;
  // Without events there is no telling what has run.
  context_.lose(result);
  return nullptr;
}

void Timeline::recycle(Mark& mark) {
  if (mark.use_count() == 1) spare_marks_.push_back(std::move(mark));
}

Mark Timeline::mark() {
  const std::scoped_lock lock(mutex_);
  return record_mark();
}

void Timeline::add(Step step, Marking marking) {
  const std::scoped_lock lock(mutex_);
  ++last_position_;
  if (step.observer != nullptr) ++last_ticket_;
  step.ticket = last_ticket_;
  if (marking == Marking::always ||
      (marking == Marking::sometimes && last_position_ - last_marked_ >= steps_between_marks)) {
    step.end = record_mark();
    last_marked_ = last_position_;
  }
  steps_.push_back(std::move(step));
}

Timeline::Position Timeline::position_of(Ticket ticket) const {
  const auto step = std::ranges::lower_bound(steps_, std::min(ticket, last_ticket_), {}, &Step::ticket);
  return finished_position_.load() + (step - steps_.begin()) + 1;
}

Timeline::Position Timeline::marked_from(Position position) {
  if (position > last_marked_) {
    steps_.back().end = record_mark();
    return last_marked_ = last_position_;
  }
  while (position < last_marked_ && !step_at(position).end) ++position;
  return position;
}

Mark Timeline::mark_after(Ticket ticket) {
  if (ticket <= finished_ticket_.load()) return nullptr;
  const Current current(context_);
  const std::scoped_lock lock(mutex_);
  if (std::min(ticket, last_ticket_) <= finished_ticket_.load()) return nullptr;
  return step_at(marked_from(position_of(ticket))).end;
}

Ticket Timeline::completed() {
  const std::scoped_lock lock(mutex_);
  if (steps_.empty()) return finished_ticket_.load();
  const Current current(context_);
  while (!steps_.empty() && !context_.is_lost()) {
    // A new mark would not be ready at once, even on an idle stream.
    const bool has_mark = last_marked_ > finished_position_.load();
    const Position marked = has_mark ? marked_from(finished_position_.load() + 1) : last_position_;
    const api::Result result = has_mark ? context_.driver().event_query(step_at(marked).end->get())
                                        : context_.driver().stream_query(stream());
    if (result == api::Result::not_ready) break;
    if (result == api::Result::success) {
      finish_through(marked);
    } else {
      context_.lose(result);
    }
  }
  fail_if_lost();
  return finished_ticket_.load();
}

void Timeline::wait(Ticket ticket) {
  if (ticket <= finished_ticket_.load()) return;
  std::unique_lock lock(mutex_);
  if (std::min(ticket, last_ticket_) <= finished_ticket_.load()) return;
  const Position position = position_of(ticket);
  lock.unlock();
  wait_for_step(position);
}

void Timeline::wait_for_step(Position position) {
  if (position <= finished_position_.load()) return;
  const Current current(context_);
  std::unique_lock lock(mutex_);
  if (position <= finished_position_.load()) return;
  const Position marked = marked_from(position);
  if (!context_.is_lost()) {
    Mark end = step_at(marked).end;
    lock.unlock();
    const api::Result result = await(end->get());
    lock.lock();
    recycle(end);
    end.reset();
    if (result == api::Result::success) {
      finish_through(marked);
    } else {
      context_.lose(result);
    }
  }
  fail_if_lost();
}

Outcome Timeline::conclude(const Step& step) const {
  Outcome outcome{.error = step.error, .library = std::string(step.library)};
  std::ranges::copy(step.staged, step.destination);
  try {
    if (step.extras.log != nullptr) step.extras.log->deliver(step.kernel->facts(), *step.observer);
    if (step.extras.board != nullptr)
      outcome.fault = step.extras.board->collect(step.extras.report, step.items);
    if (step.start && step.end) {
      float milliseconds = 0;
      context_.check(context_.driver().event_elapsed_time(&milliseconds, step.start->get(), step.end->get()),
                     "read its timer");
      outcome.duration = std::chrono::round<std::chrono::nanoseconds>(
          std::chrono::duration<double, std::milli>(milliseconds));
    }
  } catch (const DeviceError& error) {
    outcome.error = std::make_exception_ptr(
        DeviceError(error.what(), error.failure_class(), FailureEffect::may_have_written));
  } catch (const std::exception& error) {
    outcome.error = std::make_exception_ptr(
        DeviceError(error.what(), FailureClass::resource, FailureEffect::may_have_written));
  }
  return outcome;
}

void Timeline::finish_through(Position position) {
  while (finished_position_.load() < position) {
    Step& step = steps_.front();
    const Outcome outcome = conclude(step);
    if (step.observer != nullptr) step.observer->finished(outcome);
    recycle(step.start);
    recycle(step.end);
    finished_ticket_ = step.ticket;
    steps_.pop_front();
    ++finished_position_;
  }
}

void Timeline::fail_if_lost() {
  if (!context_.is_lost() || steps_.empty()) return;
  // Errors arrive late, so all that was not seen to finish is suspect.
  const std::exception_ptr loss = context_.loss(FailureEffect::may_have_written);
  for (Step& step : steps_) step = {.observer = step.observer, .error = loss, .ticket = step.ticket};
  finish_through(last_position_);
}

}  // namespace kw::providers::cuda
