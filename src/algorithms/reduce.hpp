#pragma once

#include <cstdint>
#include <optional>

#include <kernway/algorithms/reduce.hpp>

#include "algorithms/chunks.hpp"

namespace kw::detail {

struct Reduced {
  /// None if no row passes.
  std::optional<Value> value;
  std::uint64_t count = 0;
};

/// Folds one column. The operation must be associative; it needs no identity, and need not commute.
Reduced reduce(Work& work, const Rows& rows, const Function& operation,
               Reduction reduction = Reduction::fast);

/// Of `value` for each row. Quicker than reduce, since it does not count. If no row passes, it gives nothing
/// or zero.
std::optional<Value> sum(Work& work, const Rows& rows, Function value);

/// Those that pass the filters.
std::uint64_t count_rows(Work& work, const Rows& rows);

/// The first of one unfiltered column that is at least `bound`.
std::optional<std::size_t> find_at_least(Work& work, const Rows& rows, const Value& bound);

/// One row for each chunk of unfiltered rows. A second column is a bool that is true where a segment starts.
Columns fold_chunks(Work& work, const Rows& rows, const Function& operation, const Chunks& chunks);

}  // namespace kw::detail
