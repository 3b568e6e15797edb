#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// Folds the rows in hash tables, each for a part of them. The columns are those of `group`, but in no order,
/// and with a row for a key from each table that met it. There are none if that would not be far fewer rows.
std::optional<Columns> fold_in_tables(Work& work, const Rows& rows, std::size_t key_count,
                                      std::span<const Function> operations);

}  // namespace kw::detail
