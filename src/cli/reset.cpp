#include "cli/reset.hpp"

#include <fmt/format.h>

#include "bridge/validation.hpp"
#include "cli/device_names.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "runtime/access.hpp"
#include "runtime/probe.hpp"

namespace kw::cli {
namespace {

std::vector<Device> devices_to_reset(const ResetCommand& command, const BridgeOptions& options) {
  if (command.device) return {device_named(*command.device, options)};
  std::vector<Device> devices;
  for (detail::DeviceState* each :
       detail::devices_named("auto", detail::scope_of(options), options.selection)) {
    devices.push_back(detail::Access::construct<Device>(*each));
  }
  return devices;
}

ResetReport reset_and_check(const Device& device, const ResetOptions& options) {
  ResetReport report{.device = device.id(), .is_isolated = device.is_isolated(), .health = "closed"};
  try {
    report.result = device.reset(options);
    if (!options.reinitialize) return report;
    detail::probe(*detail::Access::state(device), options.timeout);
    report.health = "healthy";
  } catch (const Error& error) {
    report.health = "unhealthy";
    report.error = error.what();
  }
  return report;
}

std::string line_of(const ResetReport& report) {
  if (!report.result) return fmt::format("{}: not reset; {}\n", report.device, report.health);
  const ResetResult& result = *report.result;
  return fmt::format("{}{}: {} reset in {:.3f} ms{}{}; {}\n", report.device,
                     report.is_isolated ? " (isolated)" : "", to_string(result.reset_type),
                     std::chrono::duration<double, std::milli>(result.duration).count(),
                     result.reopened ? ", reopened" : "",
                     result.teardown_skipped ? ", teardown skipped (--force insists)" : "", report.health);
}

}  // namespace

void execute(const ResetCommand& command) {
  const BridgeOptions options = command.settings.read();
  ResetOptions reset = command.preset.value_or(options.reset);
  for (const auto& change : command.changes) change(reset);

  std::vector<ResetReport> reports;
  std::string errors;
  for (const Device& device : devices_to_reset(command, options)) {
    const ResetReport& report = reports.emplace_back(reset_and_check(device, reset));
    if (!command.json) write_output(line_of(report));
    if (report.error.empty()) continue;
    errors +=
        fmt::format("{}{} did not come back: {}", errors.empty() ? "" : "\n", report.device, report.error);
  }
  if (command.json) write_output(json_of(reports) + "\n");
  if (!errors.empty()) throw Error(errors);
}

}  // namespace kw::cli
