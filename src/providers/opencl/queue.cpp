#include "providers/opencl/queue.hpp"

#include <algorithm>
#include <utility>

#include "providers/opencl/code.hpp"
#include "providers/opencl/exit_guard.hpp"
#include "providers/opencl/feedback.hpp"
#include "providers/opencl/timeline.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::opencl {
namespace {

// A launch of more pieces waits for the earlier ones, so that its events cannot fill the memory.
constexpr std::size_t max_steps_in_flight = 1024;

cl_mem block_at(Place place) { return reinterpret_cast<cl_mem>(place.memory); }

// The same failure, for a command of which a part has already run.
std::exception_ptr after_writing(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    const auto* known = dynamic_cast<const DeviceError*>(&cause);
    return std::make_exception_ptr(
        DeviceError(cause.what(), known != nullptr ? known->failure_class() : FailureClass::resource,
                    FailureEffect::may_have_written));
  }
}

class DeviceQueue final : public Queue {
 public:
  DeviceQueue(const Context& context, bool timed)
      : context_(context),
        handle_(context.create_queue(timed)),
        exit_guard_(context.driver, handle_.get()),
        timeline_(std::make_shared<Timeline>(context, timed)) {}

  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    const Kernel& kernel = DeviceCode::kernel_of(dispatch);
    kernel.check(dispatch);
    return submit("run kernel", observer, [&](const StepWriter& steps) {
      steps.command.kernel_name = &kernel.facts.function->name;
      if (printed::has_items(dispatch)) return add_launch(kernel, dispatch, steps);
      steps.add(false, [&](cl_event* event) {
        return context_.driver->clEnqueueMarkerWithWaitList(steps.queue, 0, nullptr, event);
      });
    });
  }

  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    return submit("upload a buffer", observer,
                  [&](const StepWriter& steps) { steps.write(true, block_at(to), to.offset, from); });
  }

  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return submit("download a buffer", observer,
                  [&](const StepWriter& steps) { steps.read(true, block_at(from), from.offset, to); });
  }

  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    return submit("clear a buffer", observer,
                  [&](const StepWriter& steps) { steps.zero(true, block_at(place), place.offset, bytes); });
  }

  Ticket copy(Executor& /*owner*/, Place from, Place to, std::uint64_t bytes, Observer& observer) override {
    return submit("copy a buffer", observer, [&](const StepWriter& steps) {
      steps.add(true, [&](cl_event* event) {
        return context_.driver->clEnqueueCopyBuffer(steps.queue, block_at(from), block_at(to), from.offset,
                                                    to.offset, bytes, 0, nullptr, event);
      });
    });
  }

  void follow(Queue& other, Ticket ticket) override {
    const std::shared_ptr<Timeline>& earlier = static_cast<DeviceQueue&>(other).timeline_;
    if (earlier == timeline_) return;
    cl_int status = CL_SUCCESS;
    const bool is_unfinished = earlier->with_last_event(ticket, [&](cl_event event) {
      status = context_.driver->clEnqueueBarrierWithWaitList(handle_.get(), 1, &event, nullptr);
    });
    if (status != CL_SUCCESS) return earlier->wait(ticket);
    if (is_unfinished) follows_.emplace_back(earlier, ticket);
  }

  Ticket completed() override { return timeline_->completed(); }
  void wait(Ticket ticket) override { timeline_->wait(ticket); }

 private:
  template <class AddSteps>
  Ticket submit(const char* action, Observer& observer, AddSteps&& add_steps) {
    context_.require_alive();
    if (drivers_are_ending() && context_.driver.kind() == Driver::Kind::oclgrind) {
      throw UnsupportedError("the program is exiting, and Oclgrind has already ended");
    }
    Command command{.observer = &observer, .action = action};
    try {
      add_steps(StepWriter{context_, handle_.get(), command});
      context_.check(context_.driver->clFlush(handle_.get()), action);
    } catch (const std::exception&) {
      // The steps so far still read what the command points to.
      for (const Command::Step& step : command.steps) static_cast<void>(timeline_->await(step.event.get()));
      if (std::ranges::none_of(command.steps, &Command::Step::is_work)) throw;
      command.error = after_writing(std::current_exception());
    }
    command.follows = std::exchange(follows_, {});
    return timeline_->push(std::move(command));
  }

  void add_launch(const Kernel& kernel, const Dispatch& dispatch, const StepWriter& steps) {
    Command& command = steps.command;
    LaunchMemory memory;
    if (kernel.form.spilled_bytes != 0) {
      command.staged = printed::pack_spills(kernel.form, dispatch.arguments);
      memory.spills = spill_memory(command.staged.size());
      steps.write(false, memory.spills, 0, command.staged);
    }
    const bool checks = printed::has_slot(kernel.form, printer::Slot::Kind::reports);
    if (checks) {
      if (!reports_) reports_.emplace(context_);
      memory.reports = reports_->memory();
      memory.report = reports_->take(*timeline_, steps);
    }
    const bool prints = printed::has_slot(kernel.form, printer::Slot::Kind::print_log);
    if (prints) {
      if (!prints_) prints_.emplace(context_);
      memory.print_log = prints_->memory();
      prints_->take(*timeline_, steps);
    }

    kernel.enqueue(steps.queue, dispatch, memory, [&](Owned<cl_event> event) {
      command.steps.push_back({std::move(event), true});
      if (command.steps.size() < max_steps_in_flight) return;
      // The first steps stay, because one of them has the time of the start.
      const auto oldest = command.steps.begin() + max_steps_in_flight / 2;
      context_.check(timeline_->await(oldest->event.get()), command.action);
      command.steps.erase(oldest);
    });

    if (checks) reports_->fetch(memory.report, steps);
    if (prints) prints_->fetch(steps);
    command.collect = [=, this, &kernel, report = memory.report, items = dispatch.items,
                       observer = command.observer](Outcome& outcome) {
      if (outcome.error) return;
      if (prints) prints_->deliver(kernel.facts, *observer);
      if (checks) outcome.fault = reports_->fault_in(report, items);
    };
  }

  // One block serves every launch, since they run in order. The driver keeps a replaced one while it is used.
  cl_mem spill_memory(std::size_t bytes) {
    if (bytes > spill_bytes_) {
      spills_ = context_.allocate(bytes);
      spill_bytes_ = bytes;
    }
    return spills_.get();
  }

  const Context& context_;
  const Owned<cl_command_queue> handle_;
  const ExitGuard exit_guard_;
  const std::shared_ptr<Timeline> timeline_;
  std::vector<std::pair<std::shared_ptr<Timeline>, Ticket>> follows_;

  Owned<cl_mem> spills_;
  std::size_t spill_bytes_ = 0;
  std::optional<ReportRing> reports_;
  std::optional<PrintBuffer> prints_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Context& context, bool timed) {
  return std::make_unique<DeviceQueue>(context, timed);
}

}  // namespace kw::providers::opencl
