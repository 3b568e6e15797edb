#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/builder.hpp"

namespace kw::passes {

/// If `holds`, a value read as unsigned lies from `low` to `high`, which are i64 and below 2^bits.
struct Range {
  ir::Value low;
  ir::Value high;
  ir::Value holds;
  unsigned bits;
};

/// Emits, ahead of a loop, code that bounds the values inside it. The code has no effects and cannot trap.
class LoopRanges {
 public:
  LoopRanges(ir::Builder& builder, const ir::Op& loop, const std::vector<const ir::Op*>& definitions);

  /// The same value, computed ahead of the loop.
  std::optional<ir::Value> invariant(ir::Value value);
  std::optional<Range> range(ir::Value value, unsigned depth = 0);

  /// If `branch` leaves `loop` when a counter reaches its limit, bounds that counter. So ask only about
  /// values at places that come after the branches shown here.
  void learn(const ir::Op& loop, const ir::Op& branch);

 private:
  Range point(ir::Value outside);
  Range narrowed(Range range, unsigned bits);
  ir::Value both(ir::Value first, ir::Value second);
  std::optional<Range> of_operation(const ir::Op& op, unsigned depth);
  Range sum(Range x, Range y);
  Range difference(const Range& x, const Range& y);
  Range product(Range x, Range y);
  [[nodiscard]] std::optional<ir::Value> step_of(const ir::Op& loop, const ir::Op& branch,
                                                 std::size_t parameter) const;

  ir::Builder& builder_;
  const std::vector<const ir::Op*>& definitions_;
  std::set<ir::Value> inside_;
  std::map<ir::Value, std::optional<ir::Value>> invariants_;
  std::map<ir::Value, Range> ranges_;
};

}  // namespace kw::passes
