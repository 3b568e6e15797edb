#pragma once

#include <cstdint>

#include "algorithms/engine/work.hpp"
#include "query/plan_node.hpp"

namespace kw::detail {

/// What the reader of some rows needs of them.
struct Demand {
  /// Rows after so many may be left out.
  std::uint64_t limit = all_rows;
  /// If not, they may come in any order, and any of them may be the ones within the limit.
  bool is_ordered = true;
};

struct Evaluated {
  Rows rows;
  /// Their sources were made by this run, so they may be changed or handed out.
  bool is_temporary = false;
};

/// Runs every stage that has to end. The filters and maps after the last are left for the reader to fuse.
Evaluated evaluate(Work& work, const PlanNode& node, const Demand& demand);

/// The rows in columns that nothing else uses.
Columns store(Work& work, const Evaluated& evaluated);

/// A start of the rows in which at least `count` pass the filters, or else all the rows.
struct Prefix {
  std::size_t size = 0;
  std::uint64_t passing = 0;
};
Prefix prefix_with(Work& work, const Rows& rows, std::uint64_t count);

/// What folds the values of a sum, a minimum, a maximum or an average.
Function operation_of(const Aggregate& aggregate);

}  // namespace kw::detail
