#include "providers/opencl/queue.hpp"

#include <algorithm>
#include <utility>

#include "providers/abandonment.hpp"
#include "providers/opencl/code.hpp"
#include "providers/opencl/exit_guard.hpp"
#include "providers/opencl/feedback.hpp"
#include "providers/opencl/timeline.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::opencl {
namespace {

// A launch of more pieces waits for the earlier ones, so that its events cannot fill the memory.
constexpr std::size_t max_steps_in_flight = 1024;

constexpr std::size_t download_piece_bytes = std::size_t{1} << 20U;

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
  DeviceQueue(const Context& context, const ClBlast& clblast, bool timed)
      : context_(context),
        clblast_(clblast),
        handle_(context.create_queue(timed)),
        exit_guard_(context, handle_.get()),
        timeline_(std::make_shared<Timeline>(context, timed)) {
    context.processors.add_queue(handle_.get());
  }
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;

  ~DeviceQueue() override {
    context_.processors.remove_queue(handle_.get());
    if (!context_.is_abandoned()) return;
    keep_for_good(std::move(reports_));
    keep_for_good(std::move(prints_));
    keep_for_good(std::move(handle_));
  }

  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    const Kernel& kernel = DeviceCode::kernel_of(dispatch);
    kernel.check(dispatch);
    return submit("run kernel", observer, [&](const StepWriter& steps) {
      steps.command.kernel_name = &kernel.facts.function->name;
      if (!printed::has_items(dispatch)) return add_marker(false, steps);
      if (!add_library_call(kernel, dispatch, steps)) add_launch(kernel, dispatch, steps);
    });
  }

  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    return submit("upload a buffer", observer,
                  [&](const StepWriter& steps) { steps.write(true, block_at(to), to.offset, from); });
  }

  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return submit("download a buffer", observer,
                  [&](const StepWriter& steps) { add_download(from, to, steps); });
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
      context_.driver->clFlush(handle_.get());
      for (const Command::Step& step : command.steps) static_cast<void>(context_.await(step.event.get()));
      const bool has_left_steps = context_.is_abandoned() && !command.steps.empty();
      if (!has_left_steps && std::ranges::none_of(command.steps, &Command::Step::is_work)) throw;
      command.error = after_writing(std::current_exception());
    }
    command.follows = std::exchange(follows_, {});
    return timeline_->push(std::move(command));
  }

  void wait_for(const Command::Step& step, const Command& command) const {
    context_.check(context_.driver->clFlush(handle_.get()), command.action);
    context_.check(context_.await(step.event.get()), command.action);
  }

  // Through memory of the command's own, in two halves that take turns. A read that is queued cannot be
  // called back, and on a device that was given up it could land in `to` long afterwards.
  void add_download(Place from, std::span<std::byte> to, const StepWriter& steps) const {
    Command& command = steps.command;
    command.staged.resize(std::min(to.size(), 2 * download_piece_bytes));
    std::span<const std::byte> arriving;
    std::byte* destination = nullptr;
    for (std::size_t offset = 0; offset < to.size(); offset += download_piece_bytes) {
      const auto room = std::span(command.staged)
                            .subspan(offset % (2 * download_piece_bytes),
                                     std::min(download_piece_bytes, to.size() - offset));
      steps.read(true, block_at(from), from.offset + offset, room);
      if (offset > 0) wait_for(command.steps[command.steps.size() - 2], command);
      std::ranges::copy(arriving, destination);
      arriving = room;
      destination = to.data() + offset;
    }
    command.collect = [=](const Outcome& outcome) {
      if (!outcome.error) std::ranges::copy(arriving, destination);
    };
  }

  void add_marker(bool is_work, const StepWriter& steps) const {
    steps.add(is_work, [&](cl_event* event) {
      return context_.driver->clEnqueueMarkerWithWaitList(steps.queue, 0, nullptr, event);
    });
  }

  [[nodiscard]] bool add_library_call(const Kernel& kernel, const Dispatch& dispatch,
                                      const StepWriter& steps) const {
    const std::optional<MatrixProduct> product = MatrixProduct::of(*kernel.facts.function, dispatch);
    if (!product || !clblast_.serves(*product)) return false;
    // It gives the event of its last kernel alone, so this has the time of the start.
    add_marker(true, steps);
    Owned<cl_event> last = clblast_.enqueue(steps.queue, *product);
    if (!last) return false;
    steps.command.steps.push_back({std::move(last), true});
    steps.command.collect = [](Outcome& outcome) { outcome.library = "CLBlast"; };
    return true;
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
      if (!reports_) reports_ = std::make_unique<ReportRing>(context_);
      memory.reports = reports_->memory();
      memory.report = reports_->take(*timeline_, steps);
    }
    const bool prints = printed::has_slot(kernel.form, printer::Slot::Kind::print_log);
    if (prints) {
      if (!prints_) prints_ = std::make_unique<PrintBuffer>(context_);
      memory.print_log = prints_->memory();
      prints_->take(*timeline_, steps);
    }

    kernel.enqueue(steps.queue, dispatch, memory, [&](Owned<cl_event> event) {
      command.steps.push_back({std::move(event), true});
      if (command.steps.size() < max_steps_in_flight) return;
      // The first steps stay, because one of them has the time of the start.
      const auto oldest = command.steps.begin() + max_steps_in_flight / 2;
      wait_for(*oldest, command);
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
  const ClBlast& clblast_;
  Owned<cl_command_queue> handle_;
  const ExitGuard exit_guard_;
  const std::shared_ptr<Timeline> timeline_;
  std::vector<std::pair<std::shared_ptr<Timeline>, Ticket>> follows_;

  Owned<cl_mem> spills_;
  std::size_t spill_bytes_ = 0;
  std::unique_ptr<ReportRing> reports_;
  std::unique_ptr<PrintBuffer> prints_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Context& context, const ClBlast& clblast, bool timed) {
  return std::make_unique<DeviceQueue>(context, clblast, timed);
}

}  // namespace kw::providers::opencl
