#pragma once

#include <cstdint>

namespace kw {

/// Most counts fit one unit, and a division would be a good part of a small launch.
constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t unit) {
  if (count <= unit) return count == 0 ? 0 : 1;
  return (count - 1) / unit + 1;
}

constexpr std::uint64_t round_up(std::uint64_t count, std::uint64_t unit) {
  return divide_up(count, unit) * unit;
}

}  // namespace kw
