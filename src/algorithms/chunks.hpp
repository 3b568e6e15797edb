// The host's side of kernels/chunks.hpp.
#pragma once

#include <cstddef>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// Rows, cut into chunks that one subgroup each walks.
struct Chunks {
  /// A multiple of what any of the kernels takes in a step.
  static constexpr std::size_t granule = 256;

  std::size_t rows;
  /// A multiple of the granule.
  std::size_t length;

  /// Enough to keep the device busy.
  static Chunks of(const Work& work, std::size_t rows);

  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] LaunchShape shape() const;
};

LaunchShape subgroups(std::size_t count);

}  // namespace kw::detail
