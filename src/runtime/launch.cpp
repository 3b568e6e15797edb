#include "runtime/launch.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <kernway/runtime/event.hpp>

#include "ir/report.hpp"
#include "runtime/grid.hpp"
#include "runtime/scheduler.hpp"

namespace kw {
namespace detail {

Launch::Launch(DeviceState& device, std::shared_ptr<const KernelState> kernel, const LaunchShape& shape,
               std::span<const Argument> arguments)
    : device_(device),
      kernel_(std::move(kernel)),
      dispatch_(plan_grid(*kernel_, shape, device.limits)),
      dimensions_(static_cast<unsigned>(shape.items.dimensions())),
      arguments_(bind_arguments(kernel_->function, arguments)) {
  dispatch_.code = &kernel_->program.code_for(*device.executor);
  dispatch_.arguments = arguments_.bindings;
  device.executor->prepare(dispatch_);
  // A launch of nothing touches nothing, so it neither catches nor clears a buffer's failure.
  if (std::ranges::find(dispatch_.items, 0U) != dispatch_.items.end()) arguments_.buffers.clear();
}

providers::Ticket Launch::enqueue(Moment now) {
  submitted_ = now;
  print_sink_ = device_.print_sink;
  while_queued_ = shared_from_this();
  try {
    ticket_ = device_.queue->launch(dispatch_, *this);
  } catch (...) {
    while_queued_.reset();
    throw;
  }
  return ticket_;
}

std::chrono::nanoseconds Launch::wait() const {
  device_.queue->wait(ticket_);
  if (failure_) failure_->acknowledge(Scheduler::instance().now());
  return duration_;
}

bool Launch::starting() noexcept {
  for (const BufferUse& use : arguments_.buffers) {
    const std::shared_ptr<Failure>& failure = use.buffer->failure;
    if (use.reads && failure && !failure->acknowledged_by(submitted_)) {
      other_error_ = failure->error();
      return false;
    }
  }
  return true;
}

void Launch::print(std::uint64_t site, const std::uint64_t* words) noexcept {
  const std::lock_guard lock(device_.print_mutex);
  if (other_error_) return;
  try {
    const ir::Op& print = *kernel_->report_sites.at(site);
    const std::string text = ir::format_print(print, {words, print.operands.size()});
    if (print_sink_) {
      (*print_sink_)(text);
    } else {
      std::fwrite(text.data(), 1, text.size(), stdout);
      printed_to_stdout_ = true;
    }
  } catch (...) {
    other_error_ = std::current_exception();
  }
}

std::exception_ptr Launch::error_of(const providers::Outcome& outcome) const {
  try {
    if (const auto& fault = outcome.fault) {
      throw ir::describe_fault(kernel_->program.module(), kernel_->function,
                               {fault->site, fault->index, fault->count, fault->item}, dimensions_);
    }
    if (outcome.error) return outcome.error;
  } catch (...) {
    return std::current_exception();
  }
  return other_error_;
}

void Launch::finished(const providers::Outcome& outcome) noexcept {
  const std::shared_ptr<Launch> until_return = std::move(while_queued_);
  duration_ = outcome.duration;
  if (printed_to_stdout_) std::fflush(stdout);

  if (std::exception_ptr error = error_of(outcome)) {
    failure_ = std::make_shared<Failure>(std::move(error));
    if (!outcome.skipped) device_.remember(failure_);
  }
  for (const BufferUse& use : arguments_.buffers) {
    if (!use.writes) continue;
    // Nothing tells whether the kernel wrote every element, so it counts as a repair only if it was launched
    // by a program that had seen the error.
    std::shared_ptr<Failure>& failure = use.buffer->failure;
    if (failure_ || (failure && failure->reported_by(submitted_))) failure = failure_;
  }

  // An event that is kept must not keep the memory.
  arguments_.buffers.clear();
  kernel_.reset();
  print_sink_.reset();
}

}  // namespace detail

void Event::wait() const {
  if (state_) state_->wait();
}

bool Event::ready() const { return !state_ || state_->ready(); }

std::chrono::nanoseconds Event::duration() const {
  return state_ ? state_->wait() : std::chrono::nanoseconds{};
}

}  // namespace kw
