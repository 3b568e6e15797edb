#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "ir/builder.hpp"
#include "passes/fold.hpp"

namespace kw::passes {

/// If `holds`, a value equals some integer from `low` to `high`, modulo the size of its type. So sums and
/// products may wrap on the way; only what reads the value as a number needs it to fit.
struct Range {
  ir::Value low;  ///< A signed i64, as is `high`.
  ir::Value high;
  ir::Value holds;
  /// What is known before the code runs: both ends lie in [-2^bits, 2^bits).
  unsigned bits;
  bool is_natural;  ///< Known not to be negative.

  [[nodiscard]] bool is_point() const { return low == high; }
};

/// Emits interval arithmetic, folding and sharing as it goes. The code has no effects and cannot trap.
class Intervals : FoldContext {
 public:
  /// `definitions` describes the values that exist already.
  Intervals(ir::Builder& builder, const std::vector<const ir::Op*>& definitions)
      : builder_(builder), definitions_(definitions) {}

  ir::Value make(Expression expression) override;
  [[nodiscard]] ir::Type type_of(ir::Value value) const { return builder_.type_of(value); }
  [[nodiscard]] std::optional<std::int64_t> known(ir::Value value) const;
  ir::Value constant(ir::Type type, std::int64_t number);
  ir::Value number(std::int64_t value) { return constant(ir::Type::i64, value); }
  ir::Value truth(bool value) { return constant(ir::Type::boolean, value ? 1 : 0); }
  ir::Value binary(ir::Opcode code, ir::Value left, ir::Value right);
  ir::Value select(ir::Value condition, ir::Value if_true, ir::Value if_false);
  ir::Value both(ir::Value first, ir::Value second) { return binary(ir::Opcode::bit_and, first, second); }
  ir::Value either(ir::Value first, ir::Value second) { return binary(ir::Opcode::bit_or, first, second); }
  ir::Value negation(ir::Value flag) { return binary(ir::Opcode::bit_xor, flag, truth(true)); }

  Range between(std::int64_t low, std::int64_t high);
  /// Of an integer, read as signed.
  Range point(ir::Value value);
  Range provided(Range range, ir::Value condition);
  Range narrowed(Range range, unsigned bits);
  /// The range of the number that a value of this width stands for.
  Range as_number(Range range, unsigned width, bool is_signed);
  Range choice(ir::Value condition, const Range& if_true, const Range& if_false);

  Range sum(Range x, Range y);
  Range difference(Range x, Range y);
  Range product(Range x, Range y);
  /// `x` is natural, and `divisor` a point. Without `x`, a remainder still has its range.
  Range quotient(const Range& x, const Range& divisor);
  Range remainder(const std::optional<Range>& x, const Range& divisor);
  /// Whether each number of `x` is below each of `y`.
  ir::Value below(const Range& x, const Range& y, bool or_equal);

 private:
  [[nodiscard]] Expression expression_of(ir::Value value) const override;
  Range natural(Range range);
  Range positive(const Range& divisor);

  using Key = std::tuple<ir::Opcode, ir::Type, std::array<ir::Value, 3>, std::uint64_t, ir::ObjectId>;

  ir::Builder& builder_;
  const std::vector<const ir::Op*>& definitions_;
  std::map<Key, ir::Value> made_;
  std::map<ir::Value, Expression> expressions_;
};

}  // namespace kw::passes
