// The ranges of a loop's counters.
#include <algorithm>
#include <set>
#include <utility>

#include "ir/walk.hpp"
#include "passes/ranges.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {

using namespace ir;

namespace {

/// A loop goes on while `smaller` is below `larger`.
struct LoopTest {
  Value smaller;
  Value larger;
  bool or_equal;
  bool is_signed;
};

std::optional<LoopTest> loop_test(const Op& branch, const std::vector<const Op*>& definitions) {
  const Op& taken = branch.regions[0].front();
  if (taken.code != Opcode::exit || taken.label == branch.label || branch.regions[1].size() != 1)
    return std::nullopt;
  const Op* test = definitions[branch.operands[0]];
  const bool is_negated = test->code == Opcode::bit_xor && constant_of(*definitions[test->operands[1]]) == 1;
  if (is_negated) test = definitions[test->operands[0]];
  if (test->code < Opcode::slt || test->code > Opcode::ule) return std::nullopt;
  const bool or_equal = test->code == Opcode::sle || test->code == Opcode::ule;
  const bool is_signed = test->code <= Opcode::sle;
  if (is_negated) return LoopTest{test->operands[0], test->operands[1], or_equal, is_signed};
  return LoopTest{test->operands[1], test->operands[0], !or_equal, is_signed};
}

}  // namespace

/// What every way round the loop adds to the parameter, if each passes `branch`.
std::optional<Range> Ranges::step_of(const Op& loop, const Op& branch, std::size_t parameter) {
  std::set<Value> steps;
  bool is_past_branch = false;
  const Value counter = loop.parameters[parameter];
  for_each_op(loop.regions[0], [&](const Op& op) {
    if (op.code == Opcode::repeat && op.label == loop.label) {
      const Op& next = *definitions_[op.operands[parameter]];
      const bool adds =
          next.code == Opcode::add && (next.operands[0] == counter || next.operands[1] == counter);
      steps.insert(adds && is_past_branch ? next.operands[next.operands[0] == counter ? 1 : 0] : none);
    }
    is_past_branch |= &op == &branch;
  });
  if (steps.size() != 1 || *steps.begin() == none || width_of(counter) < 32 || !invariant(*steps.begin()))
    return std::nullopt;
  return range(*steps.begin());
}

void Ranges::bound_followers(const Op& loop, const Op& branch, const Range& steps_taken) {
  for (std::size_t i = 0; i < loop.parameters.size(); ++i) {
    const auto step = ranges_.contains(loop.parameters[i]) ? std::nullopt : step_of(loop, branch, i);
    const auto first = step ? range(loop.operands[i]) : std::nullopt;
    if (!step || !first) continue;
    const Range reached = intervals_.sum(*first, intervals_.product(steps_taken, *step));
    bound(loop.parameters[i], intervals_.as_number(reached, width_of(loop.parameters[i]), true));
  }
}

std::optional<Value> Ranges::learn(const Op& loop, const Op& branch) {
  const auto test = loop_test(branch, definitions_);
  if (!test) return std::nullopt;
  const auto place_of = [&](Value value) {
    return static_cast<std::size_t>(std::ranges::find(loop.parameters, value) - loop.parameters.begin());
  };
  const bool rises = place_of(test->smaller) < loop.parameters.size();
  const Value counter = rises ? test->smaller : test->larger;
  const std::size_t place = place_of(counter);
  if (place == loop.parameters.size() || ranges_.contains(counter)) return std::nullopt;
  const auto step = step_of(loop, branch, place);
  const auto first = range(loop.operands[place]);
  const auto limit = range(rises ? test->larger : test->smaller);
  if (!step || !first || !limit) return std::nullopt;

  // With these three so small, the counter cannot wrap. A falling one is worked out as its own negative.
  Intervals& in = intervals_;
  const unsigned bits = width_of(counter) - 2;
  const auto small = [&](const Range& range, bool is_signed) {
    return in.narrowed(in.as_number(range, width_of(counter), is_signed), bits);
  };
  const auto oriented = [&](const Range& range) {
    return rises ? range : in.difference(in.between(0, 0), range);
  };
  const Range start = oriented(small(*first, test->is_signed));
  const Range stride = oriented(small(*step, true));
  Range end = oriented(small(*limit, test->is_signed));
  if (!test->or_equal) end = in.sum(end, in.between(-1, -1));
  if (!rises && !test->is_signed)
    end = in.provided(end, in.below(in.sum(end, stride), in.between(0, 0), true));

  const Value distance = in.binary(Opcode::sub, end.high, start.low);
  const Value is_entered = in.binary(Opcode::sle, in.number(0), distance);
  const Value holds = in.both(start.holds, end.holds);
  const Range steps_taken =
      in.quotient({in.number(0), distance, in.both(holds, is_entered), bits + 1, true}, stride);
  if (in.known(steps_taken.holds) == 0) return std::nullopt;
  const Value last =
      start.is_point() && in.known(stride.low)
          ? in.binary(Opcode::add, start.low, in.binary(Opcode::mul, steps_taken.high, stride.low))
          : end.high;
  bound(counter,
        oriented({start.low, last, steps_taken.holds, std::max(start.bits, end.bits), start.is_natural}));
  bound_followers(loop, branch, steps_taken);
  return in.either(is_entered, in.negation(holds));
}

}  // namespace kw::passes
