#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "passes/intervals.hpp"

namespace kw::passes {

/// Emits, ahead of a piece of a kernel, code that bounds the values inside it.
class Ranges {
 public:
  /// `exists` tells which values can be used ahead of the piece as they are.
  Ranges(ir::Builder& builder, const std::vector<const ir::Op*>& definitions,
         std::function<bool(ir::Value)> exists);

  [[nodiscard]] Intervals& intervals() { return intervals_; }

  /// Says that a value is not the same throughout the piece, and what it may be.
  void bound(ir::Value value, const Range& range);
  /// From now on, takes a condition to have this value.
  void assume(ir::Value condition, bool value);

  /// The same value, computed ahead.
  std::optional<ir::Value> invariant(ir::Value value);
  std::optional<Range> range(ir::Value value, unsigned depth = 0);

  /// A test that shows a condition to have this value throughout; none if it never could.
  std::optional<ir::Value> proof_that(ir::Value condition, bool value);
  std::optional<ir::Value> proof_of(const ir::Op& check);

  /// If `branch` leaves `loop` when a counter reaches its limit, bounds the loop's counters and returns
  /// whether anything can get past. So ask only about places that come after the branches shown here.
  std::optional<ir::Value> learn(const ir::Op& loop, const ir::Op& branch);

 private:
  std::optional<ir::Value> recompute(const ir::Op& op);
  std::optional<Range> of_operation(const ir::Op& op, unsigned depth);
  std::optional<Range> of_clamp(const ir::Op& select);
  /// From 0 to an invariant, as an unsigned number.
  Range up_to(ir::Value limit);
  std::optional<Range> of_extension(const ir::Op& op, unsigned depth);
  std::optional<Range> of_division(const ir::Op& op, unsigned depth);
  std::optional<Range> of_bits(const ir::Op& op, unsigned depth);
  std::optional<ir::Value> proof_of_comparison(ir::Opcode code, ir::Value left, ir::Value right, bool value);
  std::optional<Range> range_of_step(std::optional<ir::Value> step);
  void bound_followers(const ir::Op& loop, const ir::Op& branch, const Range& steps_taken);
  [[nodiscard]] unsigned width_of(ir::Value value) const { return ir::bit_width(intervals_.type_of(value)); }

  Intervals intervals_;
  const ir::Function& kernel_;
  const std::vector<const ir::Op*>& definitions_;
  std::function<bool(ir::Value)> exists_;
  std::map<ir::Value, std::optional<ir::Value>> invariants_;
  std::map<ir::Value, Range> ranges_;
};

}  // namespace kw::passes
