#include "providers/printed/grid.hpp"

#include <array>

#include "base/rounding.hpp"

namespace kw::providers::printed {
namespace {

constexpr Size3 row_group{256, 1, 1};
// Those that are long in x come first, since neighbours along x tend to use neighbouring memory.
constexpr std::array<Size3, 6> candidate_groups{
    {{32, 8, 1}, row_group, {8, 8, 4}, {4, 64, 1}, {1, 256, 1}, {2, 2, 64}}};

Size3 shrunk_to_fit(Size3 group, const Room& room) {
  for (std::size_t d = 0; d < 3; ++d) group[d] = std::min(group[d], room.sizes[d]);
  while (group[0] * group[1] * group[2] > room.total) *std::ranges::max_element(group) /= 2;
  return group;
}

double groups_needed(const Size3& items, const Size3& group) {
  double groups = 1;
  for (std::size_t d = 0; d < 3; ++d) groups *= static_cast<double>(divide_up(items[d], group[d]));
  return groups;
}

}  // namespace

Size3 group_size_of(const Dispatch& dispatch, const Room& group_room) {
  if (dispatch.group_size[0] != 0) return dispatch.group_size;
  const Size3 items = dispatch.items_to_run();
  if (!has_items(dispatch) || (items[1] == 1 && items[2] == 1)) return shrunk_to_fit(row_group, group_room);

  Size3 best = shrunk_to_fit(candidate_groups[0], group_room);
  for (const Size3& candidate : candidate_groups) {
    const Size3 group = shrunk_to_fit(candidate, group_room);
    if (groups_needed(items, group) < 0.75 * groups_needed(items, best)) best = group;
  }
  return best;
}

Size3 largest_piece(const Size3& group_count, const Room& room) {
  Size3 piece{};
  for (std::uint64_t d = 0, left = room.total; d < 3; left /= piece[d++]) {
    piece[d] = std::min({group_count[d], room.sizes[d], left});
  }
  return piece;
}

printer::abi::Launch launch_of(const Dispatch& dispatch, const Size3& group_size) {
  printer::abi::Launch launch{};
  launch.items = dispatch.items;
  for (std::size_t d = 0; d < 3; ++d) {
    launch.group_count[d] = divide_up(dispatch.items[d], group_size[d]);
    launch.group_size[d] = static_cast<std::uint32_t>(group_size[d]);
  }
  launch.dynamic_shared_bytes = dispatch.dynamic_shared_bytes;
  const Window window = dispatch.window.value_or(Window{.end = dispatch.items[0]});
  launch.window_axis = window.dimension;
  launch.window_first = window.first;
  launch.window_end = window.end;
  launch.tests_all_bounds =
      dispatch.window || dispatch.items[1] % group_size[1] != 0 || dispatch.items[2] % group_size[2] != 0;
  if (dispatch.window)
    launch.first_group.at(window.dimension) = window.first / group_size.at(window.dimension);
  return launch;
}

Size3 groups_to_start(const printer::abi::Launch& launch) {
  Size3 groups = launch.group_count;
  const std::size_t axis = launch.window_axis;
  groups.at(axis) = divide_up(launch.window_end, launch.group_size.at(axis)) - launch.first_group.at(axis);
  return groups;
}

}  // namespace kw::providers::printed
