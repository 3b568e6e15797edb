#pragma once

#include <cstddef>
#include <span>

#include <kernway/query/plan.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `key_count` columns of each side are the key. Gives the left side's other columns and, in an
/// inner join, the right side's. Rows come in the left side's order, and their matches in the right side's.
/// It throws kw::OutOfMemoryError unless the result fits, with `later_copies` as further columns.
Columns join(Work& work, JoinKind kind, const Rows& left, const Rows& right, std::size_t key_count,
             std::span<const ElementType> later_copies);

}  // namespace kw::detail
