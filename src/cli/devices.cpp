#include <fmt/format.h>
#include <kernway/runtime/device.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace kw::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Enum>
std::vector<std::string_view> names_of(const std::set<Enum>& values) {
  std::vector<std::string_view> names;
  names.reserve(values.size());
  for (const Enum value : values) names.push_back(to_string(value));
  return names;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json as_json(const DeviceCapabilities& facts) {
  return {
      {"device_type", to_string(facts.device_type)},
      {"max_compute_units", facts.max_compute_units},
      {"max_work_group_size", facts.max_work_group_size},
      {"max_work_item_dimensions", facts.max_work_item_dimensions},
      {"max_work_item_sizes", facts.max_work_item_sizes},
      {"global_memory_size", facts.global_memory_size},
      {"local_memory_size", facts.local_memory_size},
      {"max_memory_allocation_size", facts.max_memory_allocation_size},
      {"clock_frequency_mhz", or_null(facts.clock_frequency_mhz)},
      {"timer_resolution_nanos", or_null(facts.timer_resolution_nanos)},
      {"features", names_of(facts.features)},
      {"supported_data_types", names_of(facts.supported_data_types)},
      {"supports_double_precision", facts.supports_double_precision()},
      {"supports_half_precision", facts.supports_half_precision()},
      {"supports_unified_memory", facts.supports_unified_memory()},
      {"supports_async_operations", facts.supports_async_operations},
      {"vendor_properties", facts.vendor_properties},
  };
}

Json as_json(const Device& device) {
  return {
      {"id", device.id()},
      {"provider", device.provider()},
      {"name", device.name()},
      {"health", to_string(device.health())},
      {"capabilities", as_json(device.capabilities())},
  };
}

std::string as_text(const Device& device) {
  const DeviceCapabilities& facts = device.capabilities();
  std::string text = fmt::format("{}  {}\n", device.id(), device.name());
  const auto row = [&](std::string_view label, auto&& value) {
    text += fmt::format("  {:<24} {}\n", label, std::forward<decltype(value)>(value));
  };
  row("health", to_string(device.health()));
  row("compute units", facts.max_compute_units);
  row("memory", fmt::format("{} MiB", facts.global_memory_size >> 20));
  row("shared memory per group", fmt::format("{} KiB", facts.local_memory_size >> 10));
  row("items per group", facts.max_work_group_size);
  row("features", fmt::join(names_of(facts.features), ", "));
  row("data types", fmt::join(names_of(facts.supported_data_types), ", "));
  for (const auto& [property, value] : facts.vendor_properties) row(property, value);
  return text;
}

}  // namespace

void execute(const DevicesCommand& command) {
  if (!command.json) {
    for (const Device& device : Device::all()) write_output(as_text(device));
    return;
  }
  Json devices = Json::array();
  for (const Device& device : Device::all()) devices.push_back(as_json(device));
  write_output(devices.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace kw::cli
