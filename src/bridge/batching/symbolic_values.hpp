// A kernel's integers as sums of symbols, and whether a value depends on where its item stands in the launch.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "bridge/batching/inequalities.hpp"
#include "ir/module.hpp"

namespace kw::detail {

/// It follows a walk through the kernel in program order. Answers hold where the walk stands.
class SymbolicValues {
 public:
  /// Loop counters, each with whether it is read as signed.
  using Readings = std::set<std::pair<ir::Value, bool>>;

  /// Other counters are taken not to wrap, so no answer holds unless `unfounded()` is empty after the walk.
  SymbolicValues(const ir::Function& kernel, Readings may_wrap);

  Inequalities known;

  /// A symbol whose value changes when the item runs in another launch, such as its id.
  Sum positional_symbol(Wide low, Wide high);
  /// For a value that comes from outside of the kernel's arithmetic.
  void define(ir::Value value, const Sum& sum);
  /// For every other operation, when the walk reaches it.
  void reach(const ir::Op& op);

  /// The count of a loop's finished iterations, and the first value that is defined inside the loop.
  struct Iteration {
    Symbol count;
    ir::Value first_value;
  };
  /// Makes sums of the parameters that advance by a constant.
  Iteration enter_loop(const ir::Op& loop);
  /// Where the loop repeats: the step of the induction that shows a counter not to wrap.
  void advance(ir::Value counter);
  /// Those that were taken not to wrap, and for which that induction has failed.
  [[nodiscard]] Readings unfounded() const;
  [[nodiscard]] bool is_counter(ir::Value value) const { return counters_.contains(value); }

  /// `ends` names a loop that tests this in every iteration, and ends when the outcome is another.
  void assume(ir::Value condition, bool outcome, const Iteration* ends = nullptr);
  void assume_below(ir::Value index, ir::Value limit);
  void forget_since(std::size_t mark);

  /// Its outcome, if the known facts settle it.
  std::optional<bool> decide(ir::Value condition);
  /// The bits of a literal.
  [[nodiscard]] std::optional<std::uint64_t> constant_of(ir::Value value) const;
  /// Equal to the value, modulo its width.
  Sum sum_of(ir::Value value) { return form(value, false); }
  [[nodiscard]] bool varies(const Sum& sum) const;
  bool varies(ir::Value value);
  bool comparison_varies(ir::Opcode code, ir::Value left, ir::Value right);

 private:
  struct Counter {
    ir::Value first;
    Wide step;
    Sum iterations;
    /// A value such as `k + 1` counts along with a loop's parameter, so far ahead of it.
    ir::Value parameter;
    Wide lead = 0;
  };

  void add_followers(const ir::Op& loop);

  Sum form(ir::Value value, bool is_signed);
  /// The value itself, read as signed or unsigned.
  Sum exact(ir::Value value, bool is_signed);
  std::optional<Sum> expand(const ir::Op& op, bool is_signed);
  Sum opaque(const ir::Op& op, ir::Value value, bool is_signed);
  Sum selected(const ir::Op& select, bool is_signed);
  Sum quotient(const ir::Op& op);
  /// The symbol for the value less `base`.
  Sum name(ir::Value value, bool is_signed, bool is_murky, const Sum& base = {});
  [[nodiscard]] Sum positional_part(const Sum& sum) const;

  std::optional<bool> decide(ir::Opcode code, ir::Value left, ir::Value right);
  /// 0 or more just if the comparison holds.
  Sum margin(ir::Opcode code, ir::Value left, ir::Value right);
  void assume_unequal(const Sum& difference, const Iteration* ends);
  /// Calls `step` unless the operation at hand has had its share of time.
  template <class Result, class Step>
  Result descend(const Step& step, Result otherwise);

  const ir::Function& kernel_;
  const std::vector<const ir::Op*> definitions_;
  std::set<Symbol> positional_;
  std::map<ir::Value, Sum> defined_;
  std::map<ir::Value, Counter> counters_;
  const Readings may_wrap_;
  Readings relied_on_;
  Readings unproven_;
  /// Those that were found not to vary where they are defined.
  std::vector<bool> is_steady_;
  std::map<std::tuple<ir::Value, bool, std::map<Symbol, Wide>>, Sum> names_;
  std::map<Symbol, ir::Value> named_values_;
  /// Dropped whenever the known facts change.
  std::map<std::pair<ir::Value, bool>, Sum> forms_;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace kw::detail
