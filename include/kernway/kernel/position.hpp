// Where an item is in its launch. A dimension past 2 has one item, whose id is 0.
#pragma once

#include <cstddef>

#include <kernway/kernel/host_item.hpp>
#include <kernway/kernel/markers.hpp>

namespace kw {

/// The item's index within its group.
KW_DETAIL_INTRINSIC std::size_t local_id(std::size_t dimension = 0) {
  return dimension < 3 ? detail::host_item.local_id[dimension] : 0;
}

KW_DETAIL_INTRINSIC std::size_t group_id(std::size_t dimension = 0) {
  return dimension < 3 ? detail::host_item.group_id[dimension] : 0;
}

/// The same in every group, although the last one may hold fewer items.
KW_DETAIL_INTRINSIC std::size_t group_size(std::size_t dimension = 0) {
  return dimension < 3 ? detail::host_item.group_size[dimension] : 1;
}

/// The item's index within the launch.
KW_DETAIL_INTRINSIC std::size_t global_id(std::size_t dimension = 0) {
  return group_id(dimension) * group_size(dimension) + local_id(dimension);
}

/// Exactly the number of items asked for.
KW_DETAIL_INTRINSIC std::size_t global_size(std::size_t dimension = 0) {
  return dimension < 3 ? detail::host_item.global_size[dimension] : 1;
}

KW_DETAIL_INTRINSIC std::size_t group_count(std::size_t dimension = 0) {
  return (global_size(dimension) + group_size(dimension) - 1) / group_size(dimension);
}

}  // namespace kw
