// A walker is an item that goes through many rows, one after another. kernels/walkers.hpp is the other half.
#pragma once

#include <cstdint>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The rows for each walker, where their number is free.
inline std::uint64_t stretch_length(const Work& work) { return work.style() == Style::chunks ? 8192 : 16; }

inline LaunchShape walkers_shape(const Work& work, std::uint64_t count) {
  if (work.style() == Style::tiles) return {.items = count};
  return {.items = count, .group = 1};
}

/// Whether each walker has a group to itself.
inline Operand walks_alone(const Work& work) { return constant(work.style() == Style::chunks ? 1 : 0); }

}  // namespace kw::detail
