// What is true of groups on every device.
#pragma once

#include <array>
#include <cstdint>

namespace kw::ir {

/// No device gives a group more shared memory, KW_SHARED and dynamic together.
inline constexpr std::uint64_t max_shared_bytes = std::uint64_t{1} << 20;

/// A subgroup is so many consecutive items of a group, x varying fastest.
inline constexpr unsigned subgroup_lanes = 32;

/// The group of a launch that names none, by its 1 to 3 dimensions. A kernel's results may depend on it.
constexpr std::array<std::uint64_t, 3> default_group(std::size_t dimensions) {
  constexpr std::array<std::array<std::uint64_t, 3>, 3> groups{{{256, 1, 1}, {16, 16, 1}, {8, 8, 4}}};
  return groups.at(dimensions - 1);
}

}  // namespace kw::ir
