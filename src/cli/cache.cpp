#include "cli/cache.hpp"

#include <array>
#include <string>

#include <fmt/format.h>
#include <kernway/runtime/cache.hpp>

#include "cli/json.hpp"
#include "cli/output.hpp"

namespace kw::cli {
namespace {

std::string readable_size(std::uint64_t bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, units.at(unit));
}

std::string readable_usage(const CacheUsage& usage) {
  return fmt::format("{} {}, {}", usage.entries, usage.entries == 1 ? "entry" : "entries",
                     readable_size(usage.bytes));
}

std::string readable_status(const CacheStatus& status) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    text += fmt::format("{:<10} {}\n", name, value);
  };
  add("directory", status.directory.empty() ? "none" : status.directory.string());
  add("limit", readable_size(status.limit_bytes));
  add("used", readable_usage(status.total));
  for (const auto& [kind, usage] : status.kinds) add("  " + kind, readable_usage(usage));
  if (!status.problem.empty()) add("problem", status.problem);
  return text;
}

}  // namespace

void execute(const CacheCommand& command) {
  std::optional<CacheUsage> removed;
  if (command.action == CacheCommand::Action::clear) removed = clear_cache();
  if (command.action == CacheCommand::Action::trim) {
    removed = trim_cache(command.size ? *command.size : cache_status().limit_bytes);
  }
  const CacheStatus status = cache_status();
  if (command.json) return write_output(json_of(status, removed) + '\n');
  write_output(
      removed ? fmt::format("removed {}; kept {}\n", readable_usage(*removed), readable_usage(status.total))
              : readable_status(status));
}

}  // namespace kw::cli
