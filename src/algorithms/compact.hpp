#pragma once

#include <cstdint>
#include <limits>

#include "algorithms/chunks.hpp"

namespace kw::detail {

/// New columns of the rows that pass, in order: at most `count` of them, after skipping `first`.
Columns compact(Work& work, const Rows& rows, std::uint64_t first = 0,
                std::uint64_t count = std::numeric_limits<std::uint64_t>::max());

/// Counts the rows of each chunk that pass. Unless `marks` is empty, it gets a bit for each row, in 32-bit
/// words that cover whole granules.
void mark_rows(Work& work, const Rows& rows, const Chunks& chunks, const Column& marks, const Column& counts);

}  // namespace kw::detail
