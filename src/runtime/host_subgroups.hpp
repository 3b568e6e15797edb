// Decides which items of a subgroup are in one call, from what a host compiler shows: the place of each call.
#pragma once

#include <cstddef>
#include <optional>
#include <source_location>
#include <span>

#include <kernway/kernel/host_lanes.hpp>

namespace kw::detail {

struct HostLane {
  /// Set while the item waits in a subgroup operation.
  HostExchange* exchange = nullptr;
  std::optional<std::source_location> last_call;
  /// While this item waited, others came round a loop to this call, and it was taken to have left that loop.
  std::optional<std::source_location> overtaken_at;
};

/// For a subgroup whose items have all stopped: completes the call that stands first in the source, and
/// clears the `exchange` of its items. Throws kw::Error if it shows that a device may match the items
/// otherwise.
void complete_first_call(std::span<HostLane> subgroup);

}  // namespace kw::detail
