#include "python/arrays/submissions.hpp"

#include <pthread.h>

#include <algorithm>
#include <functional>
#include <list>
#include <thread>

#include <nanobind/stl/shared_ptr.h>

#include "python/arrays/bindings.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/deferred.hpp"
#include "python/core/reports.hpp"
#include "runtime/access.hpp"
#include "runtime/event_state.hpp"

namespace kw::python {
namespace {

class Submission;
using Submissions = std::list<std::shared_ptr<Submission>>;

/// Oldest first, and never destroyed.
Submissions& unfinished() {
  static auto& all = *new Submissions;
  return all;
}

class Submission {
 public:
  Submission(Event event, std::unique_ptr<Loans> loans, const detail::DeviceState* line)
      : event_(std::move(event)), loans_(std::move(loans)), footprints_(loans_->footprints()), line_(line) {}

  Submissions::iterator place;

  [[nodiscard]] bool conflicts_with(std::span<const Footprint> others,
                                    const detail::DeviceState* line) const {
    // A signal's handler, or a destructor, may run in the midst of finish().
    if (finisher_ == std::this_thread::get_id()) return false;
    return std::ranges::any_of(footprints_, [&](const Footprint& own) {
      return std::ranges::any_of(others, [&](const Footprint& other) {
        const bool is_in_order = line != nullptr && line == line_ && own.is_in_place && other.is_in_place;
        return (own.writes || other.writes) && own.overlaps(other) && !is_in_order;
      });
    });
  }

  /// The caller owns it. Its errors are kept for whoever asks.
  void finish() {
    if (!event_.ready()) run_or_stop([&] { detail::Access::state(event_)->settle(); });
    while (loans_ && finisher_ != std::thread::id()) {
      if (finisher_ == std::this_thread::get_id()) return;
      const nb::gil_scoped_release unlocked;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    if (!loans_) return;
    finisher_ = std::this_thread::get_id();
    std::exception_ptr interruption;
    try {
      loans_->close_after_waiting();
    } catch (const nb::python_error& raised) {
      if (raised.matches(PyExc_Exception)) error_ = nb::borrow(raised.value());
      if (!error_.is_valid()) interruption = std::current_exception();
    } catch (const std::exception&) {
      error_ = exception_object(std::current_exception());
    }
    unfinished().erase(place);
    loans_.reset();
    if (interruption) std::rethrow_exception(interruption);
  }

  bool try_to_finish() {
    if (loans_ && event_.ready()) finish();
    return !loans_;
  }

  void raise_error() const {
    if (!error_.is_valid()) return;
    PyErr_SetObject(error_.type().ptr(), error_.ptr());
    throw nb::python_error();
  }

  void cancel() const { event_.cancel(); }

  void after_fork() { finisher_ = {}; }

 private:
  const Event event_;
  /// Null once it is finished.
  std::unique_ptr<Loans> loans_;
  const std::vector<Footprint> footprints_;
  const detail::DeviceState* const line_;
  std::thread::id finisher_;
  nb::object error_;
};

/// Returns whether any is left.
bool finish_ready_submissions() {
  for (const auto& each : Submissions(unfinished())) each->try_to_finish();
  run_deferred();
  return !unfinished().empty();
}

void finish_submissions() {
  for (const auto& each : Submissions(unfinished())) each->finish();
}

/// Newest first, so that the end of one lets no other begin.
void cancel_submissions() {
  const Submissions all(unfinished());
  const nb::gil_scoped_release unlocked;
  std::for_each(all.rbegin(), all.rend(), std::mem_fn(&Submission::cancel));
}

template <class Question>
auto ask_when_ready(const Event& event, const Question& question) {
  if (!event.ready()) return interruptibly(question);
  run_deferred();
  return question();
}

void bind_event(nb::module_& module) {
  nb::class_<Event>(module, "Event")
      .def("wait", [](const Event& event) { ask_when_ready(event, [&] { event.wait(); }); })
      .def("ready", &Event::ready, nb::call_guard<nb::gil_scoped_release>())
      .def("cancel", &Event::cancel, nb::call_guard<nb::gil_scoped_release>())
      .def("duration",
           [](const Event& event) {
             return std::chrono::duration<double>(ask_when_ready(event, [&] { return event.duration(); }))
                 .count();
           })
      .def("report", [](const Event& event) {
        return report_of(ask_when_ready(event, [&] { return event.report(); }));
      });
}

}  // namespace

nb::object keep_until_finished(Event event, std::unique_ptr<Loans> loans, const detail::DeviceState* line) {
  const auto submission = std::make_shared<Submission>(std::move(event), std::move(loans), line);
  submission->place = unfinished().insert(unfinished().end(), submission);
  return nb::cast(submission);
}

bool has_submissions() { return !unfinished().empty(); }

void wait_for_conflicts(std::span<const Footprint> footprints, const detail::DeviceState* line) {
  // So that a loop of submissions keeps the list short.
  while (!unfinished().empty() && std::shared_ptr(unfinished().front())->try_to_finish()) {
  }
  Submissions conflicts;
  for (const auto& each : unfinished()) {
    if (each->conflicts_with(footprints, line)) conflicts.push_back(each);
  }
  for (const auto& each : conflicts) each->finish();
}

void bind_submissions(nb::module_& module) {
  bind_event(module);
  nb::class_<Submission>(module, "Submission")
      .def("finish", &Submission::finish)
      .def("try_to_finish", &Submission::try_to_finish)
      .def("raise_error", &Submission::raise_error);
  module.def("finish_ready_submissions", finish_ready_submissions);
  module.def("cancel_submissions", cancel_submissions);
  module.def("finish_submissions", finish_submissions);
  module.def("wait_for_writers", [](std::uintptr_t first, std::uintptr_t end) {
    const Footprint footprint{.first = first, .end = end};
    wait_for_conflicts({&footprint, 1}, nullptr);
  });
  ::pthread_atfork(nullptr, nullptr, [] {
    for (const auto& each : unfinished()) each->after_fork();
  });
}

}  // namespace kw::python
