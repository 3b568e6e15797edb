#pragma once

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw::detail {

/// Bin k is from `edges[k]` up to `edges[k + 1]`, which only the last bin includes. The edges do not fall,
/// and have 32 bits or more. Elements are converted to their type.
void histogram_by_edges(const Target& target, const Column& input, const Column& counts, const Column& edges);

}  // namespace kw::detail
