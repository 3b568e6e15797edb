// A launch's outcome. submission.cpp gets it into its queue.
#include "runtime/launch.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/findings.hpp>

#include "ir/report.hpp"
#include "runtime/printing.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/watchdog.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t max_failures_in_a_verdict = 16;

bool never_started(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError& failure) {
    return failure.effect() == FailureEffect::not_started &&
           failure.failure_class() != FailureClass::device_lost;
  } catch (...) {
    return false;
  }
}

/// Like a fault, it leaves the kernel's own work in the buffers.
bool is_finding(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const CheckError&) {
    return true;
  } catch (...) {
    return false;
  }
  return false;
}

void add_failure(Verdict& verdict, const std::shared_ptr<Failure>& failure) {
  auto& failures = verdict.failures;
  if (std::ranges::find(failures, failure) != failures.end()) return;
  if (failures.size() < max_failures_in_a_verdict) {
    failures.push_back(failure);
  } else if (!failures.back()->is_lasting) {
    // The last stands for the rest, so waiting for its launch must not clear it.
    failures.back() = std::make_shared<Failure>(*failures.back(), true, no_queue);
  }
}

}  // namespace

bool Launch::Step::starting() noexcept {
  if (launch_.time_limit) launch_.time_limit->has_started = true;
  return !launch_.error_ && launch_.spoiling_failure() == nullptr;
}

void Launch::Step::print(std::uint64_t site, const std::uint64_t* words) noexcept {
  const std::lock_guard lock(launch_.device_.print_mutex);
  // A device that could not skip the launch printed from spoilt data.
  if (!starting()) return;
  try {
    const ir::Op& print = *kernel_.report_sites.at(site);
    const std::string text = ir::format_print(print, {words, print.operands.size()});
    if (launch_.print_sink_) {
      (*launch_.print_sink_)(text);
    } else if (const auto printer = standard_printer.load()) {
      printer(text);
    } else {
      std::fwrite(text.data(), 1, text.size(), stdout);
      launch_.printed_to_stdout_ = true;
    }
  } catch (...) {
    launch_.error_ = std::current_exception();
  }
}

std::exception_ptr Launch::Step::error_of(const providers::Fault& fault) const {
  try {
    const KernelError error =
        ir::describe_fault(kernel_.program.module(), kernel_.function,
                           {fault.site, fault.index, fault.count, fault.item}, dimensions_);
    if (number_ == 0) return std::make_exception_ptr(error);
    throw KernelError(fmt::format("{}\nin launch {} of the sequence", error.what(), number_),
                      error.location(), error.item());
  } catch (...) {
    return std::current_exception();
  }
}

void Launch::Step::finished(const providers::Outcome& outcome) noexcept {
  launch_.duration_ += outcome.duration;
  if (!outcome.library.empty()) launch_.library_ = outcome.library;
  if (outcome.fault && !launch_.error_) launch_.error_ = error_of(*outcome.fault);
  if (is_finding(outcome.error)) {
    if (launch_.time_limit) end_watch(*launch_.time_limit, outcome, kernel_.function.name, launch_.device_);
    if (!launch_.error_) launch_.error_ = outcome.error;
  } else if (std::exception_ptr error = launch_.time_limit ? end_watch(*launch_.time_limit, outcome,
                                                                       kernel_.function.name, launch_.device_)
                                                           : outcome.error) {
    launch_.device_.notice(error);
    if (launch_.device_.is_stopped_on_purpose && launch_.device_.is_lost()) {
      error = std::make_exception_ptr(
          CancelledError("a reset stopped the launch by force", FailureEffect::may_have_written));
      launch_.device_.notice(error);
    }
    if (!launch_.error_ || launch_.terms_.is_repeatable) launch_.error_ = error;
    launch_.leaves_garbage_ |= number_ > 1 || !never_started(outcome.error);
  }
  launch_.finish_steps(1);
}

void Launch::abandon(std::size_t steps, std::exception_ptr error) noexcept {
  device_.notice(error);
  abandoned_with_ = std::move(error);
  finish_steps(steps);
}

void Launch::finish_steps(std::size_t steps) noexcept {
  if (unfinished_steps_.fetch_sub(steps) != steps) return;
  if (abandoned_with_) {
    if (!error_) error_ = abandoned_with_;
    leaves_garbage_ = true;
  }
  if (printed_to_stdout_) std::fflush(stdout);
  host_memory_.clear();
  has_finished();
  // Verdicts that are known at once let a CPU skip the launches that they spoil.
  if (std::ranges::all_of(inputs_, [](const Input& input) { return input.verdict->is_known.load(); })) {
    pass_verdicts();
  } else {
    state_ = State::finished;
  }
}

bool Launch::settle(Fence& missing) {
  const State state = state_;
  if (state != State::finished) return state == State::settled;
  for (const Input& input : inputs_) {
    if (input.verdict->is_known) continue;
    missing = input.verdict->due;
    return false;
  }
  pass_verdicts();
  return true;
}

bool Launch::spoils(const Input& input, const Failure& failure) const {
  if (input.role == Input::Role::read) return failure.spoils_reading_at(submitted_);
  return input.role == Input::Role::read_after_writing && failure.outlasts_writing_at(submitted_);
}

const Failure* Launch::spoiling_failure() const {
  const Failure* first = nullptr;
  for (const Input& input : inputs_) {
    if (!input.verdict->is_known) continue;
    for (const auto& failure : input.verdict->failures) {
      if (!spoils(input, *failure)) continue;
      if (failure->is_lasting) return failure.get();
      if (first == nullptr) first = failure.get();
    }
  }
  return first;
}

void Launch::pass_verdicts() {
  if (terms_.is_repeatable && error_ && blames_device(error_)) {
    failure_ = std::make_shared<Failure>(error_, true);
  } else if (const Failure* earlier = spoiling_failure()) {
    failure_ = std::make_shared<Failure>(*earlier, earlier->is_lasting || leaves_garbage_, queue_id_);
    if (terms_.is_remembered && earlier->queue != queue_id_) device_.remember(failure_);
  } else if (error_) {
    failure_ = std::make_shared<Failure>(error_, leaves_garbage_, queue_id_);
    if (terms_.is_remembered) device_.remember(failure_);
  }
  for (const Input& input : inputs_) {
    if (input.role != Input::Role::overwritten) continue;
    for (const auto& failure : input.verdict->failures) {
      if (failure->outlasts_writing_at(submitted_)) add_failure(outputs_[input.output], failure);
    }
  }
  inputs_.clear();
  for (Verdict& output : outputs_) {
    if (failure_) add_failure(output, failure_);
    output.is_known = true;
  }
  state_ = State::settled;
}

bool Launch::ready() {
  if (!fence.passed()) fence.queue->poll();
  return fence.passed();
}

bool Launch::cancel() { return ready() || fence.queue->call_off(fence.ticket, fence.ticket); }

void Launch::wait() {
  fence.wait();
  if (failure_) failure_->acknowledge(Scheduler::instance().now());
}

LaunchReport Launch::report() {
  std::exception_ptr error = error_of_waiting();
  return {.device = device_.id,
          .provider = device_.provider,
          .library = library_,
          .attempts = 1,
          .error = std::move(error)};
}

bool Launch::left_bad_output() const { return std::ranges::any_of(outputs_, &Verdict::is_bad); }

std::chrono::nanoseconds Launch::duration() {
  wait();
  if (!fence.queue->timed) {
    throw Error("this launch was not timed: launch it on a kw::Queue that was made with {.timed = true}");
  }
  return duration_;
}

}  // namespace kw::detail
