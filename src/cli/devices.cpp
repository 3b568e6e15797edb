#include <algorithm>

#include <fmt/format.h>

#include "bridge/validation.hpp"
#include "cli/commands.hpp"
#include "cli/device_names.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "runtime/ranking.hpp"

namespace kw::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Lines up the columns. The last may run over several lines.
std::string table_of(const Rows& rows, std::size_t indent = 2) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string start(indent, ' ');
    for (std::size_t i = 0; i + 1 < row.size(); ++i) start += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += start;
    for (const char character : row.back()) {
      text += character;
      if (character == '\n') text.append(start.size(), ' ');
    }
    text += '\n';
  }
  return text;
}

std::string rank_text(const DeviceListing& listing) {
  return listing.rank != 0 ? std::to_string(listing.rank) : "-";
}

std::string overview_of(std::span<const DeviceListing> listings) {
  Rows devices{{"RANK", "DEVICE", "TYPE", "UNITS", "CLOCK", "MEMORY", "HEALTH", "NAME"}};
  Rows reasons;
  for (const DeviceListing& listing : listings) {
    const Device& device = listing.ranked.device;
    const DeviceCapabilities& facts = device.capabilities();
    devices.push_back(
        {rank_text(listing), device.id(), std::string(to_string(facts.device_type)),
         std::to_string(facts.max_compute_units),
         facts.clock_frequency_mhz ? fmt::format("{:.0f} MHz", *facts.clock_frequency_mhz) : "-",
         detail::size_text(facts.global_memory_size), std::string(to_string(device.health())),
         device.name()});
    reasons.push_back({device.id(), (listing.rank != 0 ? "" : "excluded: ") + listing.ranked.reason});
  }
  return fmt::format("{}\n{}:\n{}", table_of(devices, 0),
                     listings.front().rank != 0 ? "Why this order" : "No device qualifies",
                     table_of(reasons));
}

std::string table_of(const Facts& facts) {
  Rows rows;
  for (const auto& [name, value] : facts) rows.push_back({name, value});
  return table_of(rows);
}

std::string details_of(const DeviceListing& listing) {
  const Device& device = listing.ranked.device;
  const Facts standing{{"health", std::string(to_string(device.health()))},
                       {"rank", rank_text(listing)},
                       {"reason", listing.ranked.reason}};
  return fmt::format("{}  {}\n{}\nCapabilities:\n{}\nSensors:\n{}", device.id(), device.name(),
                     table_of(standing), table_of(facts_of(device.capabilities())),
                     table_of(facts_of(*listing.sensors)));
}

std::string table_of(std::span<const UnavailableProvider> providers) {
  Facts reasons;
  for (const auto& [name, reason] : providers) reasons.emplace_back(name, reason);
  return "Unavailable:\n" + table_of(reasons);
}

std::vector<DeviceListing> list_devices(const BridgeOptions& options) {
  std::vector<DeviceListing> listings;
  for (const RankedDevice& ranked : detail::ranked_devices(options.selection, detail::scope_of(options))) {
    listings.push_back({ranked, ranked.qualifies ? listings.size() + 1 : 0});
  }
  return listings;
}

DeviceListing inspect(std::string_view name, const BridgeOptions& options) {
  const Device device = device_named(name, options);
  DeviceSensors sensors;
  try {
    if (device.health() == Health::healthy) sensors = device.sensors();
  } catch (const Error& error) {
    write_diagnostics(fmt::format("kernway: cannot read the sensors: {}\n", error.what()));
  }
  const std::vector<DeviceListing> listings = list_devices(options);
  DeviceListing listing = *std::ranges::find(listings, device, [](auto& each) { return each.ranked.device; });
  listing.sensors = sensors;
  return listing;
}

}  // namespace

void execute(const DevicesCommand& command) {
  BridgeOptions options = command.settings.read();
  if (command.no_plugins) options.enable_provider_discovery = false;
  for (const auto& change : command.criteria) change(options.selection);
  if (command.unavailable) {
    const std::vector<UnavailableProvider> missing = detail::missing_providers(detail::scope_of(options));
    write_output(command.json ? json_of(missing) + "\n" : table_of(missing));
  } else if (command.device) {
    const DeviceListing listing = inspect(*command.device, options);
    write_output(command.json ? json_of(std::span(&listing, 1)) + "\n" : details_of(listing));
  } else {
    const std::vector<DeviceListing> listings = list_devices(options);
    write_output(command.json ? json_of(listings) + "\n"
                              : overview_of(listings) + "\n" +
                                    table_of(detail::missing_providers(detail::scope_of(options))));
  }
}

}  // namespace kw::cli
