#pragma once

#include <cstdint>
#include <limits>

#include "algorithms/chunks.hpp"

namespace kw::detail {

/// New columns of the rows that pass, in order: at most `count` of them, after skipping `first`.
Columns compact(Work& work, const Rows& rows, std::uint64_t first = 0,
                std::uint64_t count = std::numeric_limits<std::uint64_t>::max());

/// Returns how many rows of each chunk pass. Unless `marks` is empty, it gets a bit for each row, in 32-bit
/// words that cover whole granules.
Column mark_rows(Work& work, const Rows& rows, const Chunks& chunks, const Column& marks);

}  // namespace kw::detail
