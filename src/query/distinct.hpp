#pragma once

#include <cstddef>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `key_count` columns are the key. Gives the other columns of the first row with each key, in the
/// rows' order.
Columns distinct(Work& work, const Rows& rows, std::size_t key_count);

}  // namespace kw::detail
