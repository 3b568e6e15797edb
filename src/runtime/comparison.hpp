// Compares two results of one kernel, number by number.
#pragma once

#include <cstddef>
#include <span>

#include <kernway/runtime/verify.hpp>

#include "ir/layout.hpp"
#include "runtime/tolerance.hpp"

namespace kw::detail {

/// The elements of one buffer, three times.
struct BufferVersions {
  std::span<const std::byte> initial;
  std::span<const std::byte> expected;
  std::span<const std::byte> actual;
  /// How large the results would be if nothing cancelled.
  double term_size = 0;
};

/// The least of the median magnitudes of the float fields; for a lone integer, its own. NaN if all are zeros.
double typical_input(const ir::Layout& element, std::span<const std::byte> elements);

/// Adds to the counts, the differences and the largest errors of `result`. Padding is left out.
void compare_elements(const FloatJudge& judge, const ir::Layout& element, const BufferVersions& versions,
                      std::size_t max_differences, BufferComparison& result);

}  // namespace kw::detail
