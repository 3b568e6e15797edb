#include <algorithm>

#include <fmt/format.h>
#include <kernway/runtime/queue.hpp>

#include "cli/commands.hpp"
#include "cli/device_names.hpp"
#include "cli/job.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "cli/print.hpp"
#include "cli/usage_error.hpp"
#include "runtime/access.hpp"

namespace kw::cli {
namespace {

/// Launches a job on the named device or, for `auto`, on the best that can run it.
class Runner {
 public:
  Runner(const RunCommand& command, Device device, Job& job)
      : command_(command), device_(device), job_(job), arguments_(job.load(1)) {}

  [[nodiscard]] const Device& device() const { return device_; }

  /// Every run starts from the same data, so the buffers end as after a single one.
  Milliseconds median_time() {
    std::vector<Milliseconds> times{launch_first().duration()};
    while (times.size() < command_.repeat) {
      for (Binding& binding : job_.bindings()) {
        if (binding.parameter().is_buffer && binding.parameter().writes) binding.load();
      }
      times.emplace_back(queue_->launch(job_.kernel(), command_.shape, arguments_).duration());
    }
    std::ranges::sort(times);
    return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  }

  [[nodiscard]] std::span<const PassedOver> passed_over() const { return passed_over_; }

 private:
  Event launch_first() {
    for (;;) {
      try {
        queue_.emplace(device_, QueueOptions{.timed = true});
        if (command_.json) queue_->redirect_printf(write_diagnostics);
        return queue_->launch(job_.kernel(), command_.shape, arguments_);
      } catch (const UnsupportedError& error) {
        if (!move_on(error)) throw;
      } catch (const DeviceError& error) {
        const bool may_run_elsewhere =
            error.effect() == FailureEffect::not_started && error.failure_class() != FailureClass::kernel_bug;
        if (!may_run_elsewhere || !move_on(error)) throw;
      }
    }
  }

  bool move_on(const Error& cause) {
    if (!is_automatic(command_.device)) return false;
    passed_over_.push_back({device_, cause.what()});
    for (const auto& [next, qualifies, reason] : rank_devices()) {
      if (!qualifies || std::ranges::count(passed_over_, next, &PassedOver::device) != 0) continue;
      write_diagnostics(fmt::format("kernway: passing over {}: {}\n", device_.id(), cause.what()));
      device_ = next;
      return true;
    }
    return false;
  }

  const RunCommand& command_;
  Device device_;
  Job& job_;
  const std::vector<Argument> arguments_;
  std::optional<Queue> queue_;
  std::vector<PassedOver> passed_over_;
};

void check_repeatable(std::span<const Binding> bindings) {
  for (const Binding& binding : bindings) {
    if (!binding.parameter().writes || binding.can_load_again()) continue;
    throw UsageError(fmt::format("--repeat reads '{}' again for each run, so it needs a file, not a pipe",
                                 binding.name()));
  }
}

}  // namespace

void execute(const RunCommand& command) {
  const Device first_choice = device_named(command.device);
  if (first_choice.health() != Health::healthy) {
    throw Error(fmt::format("device {} cannot be used: {}", first_choice.id(),
                            detail::Access::state(first_choice)->defect()));
  }
  Job job(command);
  if (command.repeat > 1) check_repeatable(job.bindings());
  Runner runner(command, first_choice, job);
  const Milliseconds time = runner.median_time();
  job.save();

  const std::string& kernel = job.kernel().name();
  const Device& device = runner.device();
  if (command.json) {
    write_output(fmt::format(
        R"({{"kernel": {}, "provider": {}, "device": {}, "attempts": 1, "passed_over": {}, "repeat": {}, )"
        R"("kernel_ms": {:.6f}, "values": )",
        json_string(kernel), json_string(device.provider()), json_string(device.id()),
        json_of(runner.passed_over()), command.repeat, time.count()));
    job.print_as_json();
    write_output("}\n");
    return;
  }
  job.print_as_text();
  flush_output();
  if (command.repeat == 1) return;
  write_diagnostics(fmt::format("{} on {}: {:.3f} ms, the median of {} runs\n", kernel, device.id(),
                                time.count(), command.repeat));
}

}  // namespace kw::cli
