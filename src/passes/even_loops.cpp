#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/linear_form.hpp"
#include "passes/loops.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;

/// A loop whose counter starts at a different number in each lane, but has the same distance to go.
struct EvenLoop {
  const Op* branch;
  std::size_t counter;
  std::uint64_t step;
  LinearForm distance;
  /// None if the loop ends when the counter equals its limit, as one over a range does.
  std::optional<LoopTest> test;
};

class LoopEvener : public Rewriter {
 public:
  explicit LoopEvener(Function& kernel) : Rewriter(kernel), uniformity_(analyse_uniformity(kernel)) {}

  std::vector<Location> locations;

 private:
  [[nodiscard]] std::optional<std::uint64_t> constant_step(const Op& loop, const Op& branch,
                                                           std::size_t parameter) const {
    const auto step = step_of(loop, branch, parameter, definitions());
    return step ? constant_of(definition(*step)) : std::nullopt;
  }

  [[nodiscard]] std::optional<EvenLoop> with_inequality(const Op& loop, const Op& branch) const {
    constexpr std::uint64_t max_step = 1 << 20;
    const auto test = loop_test(loop, branch, definitions());
    const std::uint64_t step = test && test->rises ? constant_of(definition(test->step)).value_or(0) : 0;
    if (!test || step == 0 || step > max_step) return std::nullopt;
    return EvenLoop{&branch, test->counter, step, linear_form(test->limit, definitions()), test};
  }

  [[nodiscard]] std::optional<EvenLoop> with_equality(const Op& loop, const Op& branch) const {
    if (!only_leaves(branch)) return std::nullopt;
    const auto [test, is_negated] = condition_of(branch, definitions());
    if (test->code != (is_negated ? Opcode::ne : Opcode::eq)) return std::nullopt;
    LinearForm limit = linear_form(test->operands[1], definitions());
    limit.add(linear_form(test->operands[0], definitions()), ~std::uint64_t{0});
    for (std::size_t i = 0; i < loop.parameters.size(); ++i) {
      const std::uint64_t step = constant_step(loop, branch, i).value_or(0);
      if (limit.factor_of(loop.parameters[i]) != ~std::uint64_t{0} || !std::has_single_bit(step)) continue;
      limit.terms.erase({loop.parameters[i], none});
      return EvenLoop{&branch, i, step, limit};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<EvenLoop> recognise(const Op& loop) const {
    constexpr std::size_t max_copied_ops = 200;
    if (loop.code != Opcode::loop || count_ops(loop.regions[0]) > max_copied_ops) return std::nullopt;
    const Op& branch = first_impure_op(loop);
    std::optional<EvenLoop> even = with_inequality(loop, branch);
    if (!even) even = with_equality(loop, branch);
    if (!even || bit_width(function().types[loop.parameters[even->counter]]) < 32 ||
        (even->test && uniformity_.shapes[branch.operands[0]].is_uniform())) {
      return std::nullopt;
    }
    even->distance.add(linear_form(loop.operands[even->counter], definitions()), ~std::uint64_t{0});
    const std::set<Value> inside = defined_in(loop);
    bool is_plain = true;
    for_each_op(loop.regions[0],
                [&](const Op& op) { is_plain &= op.code != Opcode::barrier && !has(op.code, convergent); });
    const auto is_even = [&](Value value) {
      return value == none || (!inside.contains(value) && uniformity_.shapes[value].is_uniform());
    };
    const std::uint64_t unit = even->test ? 1 : even->step;
    for (const auto& [term, factor] : even->distance.terms)
      is_plain &= std::ranges::all_of(term, is_even) && factor % unit == 0;
    return is_plain && even->distance.constant % unit == 0 ? even : std::nullopt;
  }

  Value compute(const LinearForm& form, Type type) {
    Builder& b = builder();
    Value sum = b.constant(type, form.constant);
    for (const auto& [term, factor] : form.terms) {
      const Value product = term[1] == none ? term[0] : b.binary(Opcode::mul, term[0], term[1]);
      sum = b.binary(Opcode::add, sum, b.binary(Opcode::mul, product, b.constant(type, factor)));
    }
    return sum;
  }

  /// The loop, ended by a new counter of its steps, from which its other counters follow.
  Op counted(const Op& loop, const EvenLoop& even, Opcode comparison, Value steps) {
    Builder& b = builder();
    const Type type = b.type_of(steps);
    const Value taken = b.new_value(type);
    Op copy = without_regions(loop);
    copy.operands.push_back(b.constant(type, 0));
    copy.regions.push_back(b.collect([&] {
      for (std::size_t i = 0; i < loop.parameters.size(); ++i) {
        const auto step = constant_step(loop, *even.branch, i);
        if (!step) continue;
        const Type own = b.type_of(loop.parameters[i]);
        const Value moved = b.binary(Opcode::mul, b.resize(taken, own, false), b.constant(own, *step));
        copy.parameters[i] = b.new_value(own);
        b.emit({.code = Opcode::add, .operands = {loop.operands[i], moved}, .results = {loop.parameters[i]}});
      }
      const Value is_done = b.logical_not(b.binary(comparison, taken, steps));
      const Value next = b.binary(Opcode::add, taken, b.constant(type, 1));
      Region body = rewrite(loop.regions[0]);
      std::ranges::find(body, Opcode::branch, &Op::code)->operands = {is_done};
      for_each_op(body, [&](Op& op) {
        if (op.code == Opcode::repeat && op.label == loop.label) op.operands.push_back(next);
      });
      for (Op& op : body) b.append(std::move(op));
    }));
    copy.parameters.push_back(taken);
    return copy;
  }

  void visit(const Op& op) override {
    const auto even = recognise(op);
    if (!even) return keep(op);
    locations.push_back(op.location);
    Builder& b = builder();
    const Value first = op.operands[even->counter];
    const Type type = b.type_of(first);
    const Value distance = compute(even->distance, type);
    if (!even->test) {
      return b.append(
          counted(op, *even, Opcode::ult,
                  b.binary(Opcode::lshr, distance, b.constant(type, std::countr_zero(even->step)))));
    }
    // Counting steps is the same only if nothing wraps. These tests look like borders, so a proof removes
    // them.
    const std::uint64_t small = std::uint64_t{1} << (bit_width(type) - 3);
    const auto is_small = [&](Value value) {
      return b.binary(Opcode::ult,
                      b.binary(Opcode::add, value, b.constant(type, even->test->is_signed ? small : 0)),
                      b.constant(type, 2 * small));
    };
    const Value fits =
        b.binary(Opcode::bit_and, is_small(first), is_small(b.binary(Opcode::add, first, distance)));
    const Value reach =
        b.binary(Opcode::add, distance, b.constant(type, even->step - (even->test->includes_limit ? 0 : 1)));
    const Value steps = b.binary(Opcode::sdiv, reach, b.constant(type, even->step));
    emit_versions(b, fits, counted(op, *even, Opcode::slt, steps), op);
  }

  Uniformity uniformity_;
};

}  // namespace

std::vector<Location> count_even_loops(Function& kernel) {
  hoist_loop_heads(kernel.body);
  LoopEvener evener(kernel);
  evener.run();
  simplify(kernel);
  return std::move(evener.locations);
}

}  // namespace kw::passes
