#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

template <class Sum>
void divide_by_counts(std::span<const Sum> sums, std::span<const std::uint64_t> counts,
                      std::span<double> averages) {
  const std::size_t group = global_id();
  averages[group] = static_cast<double>(sums[group]) / static_cast<double>(counts[group]);
}

}  // namespace kw::library
