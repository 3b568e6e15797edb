#pragma once

#include <cstddef>
#include <optional>

#include <kernway/algorithms/column.hpp>

namespace kw::detail {

/// The members of library::EvenBins, in kernels/histogram.hpp.
struct EvenBins {
  Column edges;
  Value first;
  Value last;
  float scale;
  float shift;
};

/// The edges have a type of at least 32 bits that holds every value of `type`. There are none if no value
/// lies in the range.
std::optional<EvenBins> even_bins(const ElementType& type, long double low, long double high,
                                  std::size_t bins);

}  // namespace kw::detail
