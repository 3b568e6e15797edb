#pragma once

#include <cstdint>
#include <optional>

namespace kw::cli {

struct CacheCommand {
  enum class Action : std::uint8_t { show, trim, clear };

  Action action = Action::show;
  /// What `trim` leaves at most. By default, the cache's limit.
  std::optional<std::uint64_t> size;
  bool json = false;
};

void execute(const CacheCommand& command);

}  // namespace kw::cli
