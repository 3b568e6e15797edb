// Turns a dispatch's items into the whole groups that a device starts.
#pragma once

#include <algorithm>
#include <cstdint>

#include <kernway/providers/provider.hpp>

#include "printer/device_abi.hpp"

namespace kw::providers::printed {

/// The largest group, or the largest piece of a grid: in all, and along each dimension. Nothing is 0.
struct Room {
  std::uint64_t total = 1;
  Size3 sizes{1, 1, 1};
};

/// The dispatch's group size or, if it leaves that open, one that fits. There are few of those, because some
/// drivers compile a kernel again for each.
Size3 group_size_of(const Dispatch& dispatch, const Room& group_room);

/// A dispatch without items starts nothing, and must not be given to launch_of().
inline bool has_items(const Dispatch& dispatch) { return std::ranges::count(dispatch.items, 0U) == 0; }

/// Its `first_group` is the first to start, and its `report` is 0.
printer::abi::Launch launch_of(const Dispatch& dispatch, const Size3& group_size);

/// Of what launch_of() returned: the groups that hold an item to run.
Size3 groups_to_start(const printer::abi::Launch& launch);

/// Both `room` and the result count groups.
Size3 largest_piece(const Size3& group_count, const Room& room);

/// Calls `start(launch, groups)` for each piece of a grid, with `first_group` set. `room` counts groups.
template <class Start>
void for_each_piece(printer::abi::Launch launch, const Room& room, Start&& start) {
  const Size3 begin = launch.first_group;
  const Size3 count = groups_to_start(launch);
  const Size3 step = largest_piece(count, room);
  Size3& first = launch.first_group;
  const auto groups = [&](std::size_t d) { return std::min(step[d], begin[d] + count[d] - first[d]); };
  for (first[2] = begin[2]; groups(2) != 0; first[2] += groups(2)) {
    for (first[1] = begin[1]; groups(1) != 0; first[1] += groups(1)) {
      for (first[0] = begin[0]; groups(0) != 0; first[0] += groups(0)) {
        start(static_cast<const printer::abi::Launch&>(launch), Size3{groups(0), groups(1), groups(2)});
      }
    }
  }
}

}  // namespace kw::providers::printed
