#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <kernway/bridge/bridge.hpp>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/device_names.hpp"
#include "cli/itinerary.hpp"
#include "cli/job.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "cli/print.hpp"
#include "cli/stream.hpp"
#include "cli/usage_error.hpp"

namespace kw::cli {
namespace {

BridgeOptions bridge_options_for(const RunCommand& command) {
  BridgeOptions options = command.settings.read();
  // It gives the kernel's own time.
  options.enable_profiling = true;
  options.telemetry.enable_metrics = command.metrics.has_value();
  return confined_to(command.device, options);
}

void check_report_paths(const RunCommand& command) {
  std::vector<std::filesystem::path> taken{command.file};
  if (command.settings.file) taken.push_back(*command.settings.file);
  for (const Assignment& argument : command.arguments) taken.emplace_back(argument.value);
  for (const Assignment& save : command.saves) taken.emplace_back(save.value);
  for (const auto& [flag, path] : {std::pair{"--metrics", command.metrics}, {"--profile", command.profile}}) {
    if (!path) continue;
    for (const std::filesystem::path& other : taken) {
      if (!is_same_path(*path, other)) continue;
      throw UsageError(
          fmt::format("{} would overwrite '{}'; give it a file of its own", flag, path->string()));
    }
    check_writable(*path);
    taken.push_back(*path);
  }
}

void write_reports(const RunCommand& command, const Bridge& bridge) {
  if (command.metrics) write_file_atomically(*command.metrics, bridge.metrics());
  if (command.profile) write_file_atomically(*command.profile, bridge.profile());
}

void check_repeatable(std::span<const Binding> bindings) {
  for (const Binding& binding : bindings) {
    if (!binding.parameter().writes || binding.can_load_again()) continue;
    throw UsageError(fmt::format("--repeat reads '{}' again for each run, so it needs a file, not a pipe",
                                 binding.name()));
  }
}

struct Runs {
  Itinerary itinerary;
  /// By device.
  std::map<std::string, std::vector<Milliseconds>> times;
  /// Of the last run.
  std::optional<StreamResult> stream;
};

Milliseconds launch_once(const RunCommand& command, const Bridge& bridge, const Kernel& kernel,
                         std::span<const Argument> arguments, Runs& runs) {
  if (!command.stream) {
    const Event event = bridge.launch(kernel, command.shape, arguments);
    runs.itinerary.add(event.report());
    return event.duration();
  }
  const auto start = std::chrono::steady_clock::now();
  runs.stream = stream(command, bridge, kernel, arguments);
  const Milliseconds time = std::chrono::steady_clock::now() - start;
  runs.itinerary.add(report_of(*runs.stream, bridge));
  return time;
}

/// Every run starts from the same data, so the buffers end as after a single one.
Runs launch_repeatedly(const RunCommand& command, const Bridge& bridge, Job& job) {
  const std::vector<Argument> arguments = job.load(1);
  Runs runs;
  for (std::uint64_t run = 0; run < command.repeat; ++run) {
    for (Binding& binding : job.bindings()) {
      if (run != 0 && binding.parameter().is_buffer && binding.parameter().writes) binding.load();
    }
    const Milliseconds time = launch_once(command, bridge, job.kernel(), arguments, runs);
    runs.times[runs.itinerary.summary().device].push_back(time);
  }
  return runs;
}

void print_result(const RunCommand& command, const Job& job, const Runs& runs) {
  const LaunchReport& report = runs.itinerary.summary();
  std::vector<Milliseconds> times = runs.times.at(report.device);
  std::ranges::sort(times);
  const Milliseconds median = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  const std::string& kernel = job.kernel().name();
  if (command.json) {
    write_output(fmt::format(
        R"({{"kernel": {}, "provider": {}, "device": {}, "attempts": {}, "detours": {}, "repeat": {}, )"
        R"("kernel_ms": {:.6f}, "values": )",
        json_string(kernel), json_string(report.provider), json_string(report.device), report.attempts,
        json_of(report.detours), command.repeat, median.count()));
    job.print_as_json();
    if (runs.stream) write_output(R"(, "stream": )" + json_of(*runs.stream));
    write_output("}\n");
    return;
  }
  job.print_as_text();
  flush_output();
  if (command.repeat == 1) return;
  write_diagnostics(fmt::format("{} on {}: {:.3f} ms, the median of {} runs\n", kernel, report.device,
                                median.count(), times.size()));
}

}  // namespace

void execute(const RunCommand& command) {
  check_report_paths(command);
  const Bridge bridge(bridge_options_for(command));
  if (command.json) bridge.redirect_printf(write_diagnostics);
  Job job(command);
  if (command.repeat > 1) check_repeatable(job.bindings());

  Runs runs;
  try {
    runs = launch_repeatedly(command, bridge, job);
    job.save();
  } catch (const Error&) {
    write_reports(command, bridge);
    throw;
  }
  write_reports(command, bridge);
  print_result(command, job, runs);
}

}  // namespace kw::cli
