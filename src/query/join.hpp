#pragma once

#include <cstddef>

#include <kernway/query/plan.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `key_count` columns of each side are the key. Gives the left side's other columns and, in an
/// inner join, the right side's. Rows come in the left side's order, and their matches in the right side's.
Columns join(Work& work, JoinKind kind, const Rows& left, const Rows& right, std::size_t key_count);

}  // namespace kw::detail
