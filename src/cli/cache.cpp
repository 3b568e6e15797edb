#include "cli/cache.hpp"

#include <string>

#include <fmt/format.h>
#include <kernway/runtime/cache.hpp>

#include "cli/json.hpp"
#include "cli/output.hpp"
#include "runtime/ranking.hpp"

namespace kw::cli {
namespace {

std::string readable_usage(const CacheUsage& usage) {
  return fmt::format("{} {}, {}", usage.entries, usage.entries == 1 ? "entry" : "entries",
                     detail::size_text(usage.bytes));
}

std::string readable_status(const CacheStatus& status) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    text += fmt::format("{:<10} {}\n", name, value);
  };
  add("directory", status.directory.empty() ? "none" : status.directory.string());
  add("limit", detail::size_text(status.limit_bytes));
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
