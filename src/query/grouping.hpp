#pragma once

#include <cstddef>
#include <span>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `key_count` columns are the key. Gives a row for each key, in ascending order: the keys, each
/// other column folded with its operation, and a count of std::uint64_t.
Columns group(Work& work, const Rows& rows, std::size_t key_count, std::span<const Function> operations);

}  // namespace kw::detail
