// The ranges of a loop's counters.
#include <algorithm>

#include "passes/loops.hpp"
#include "passes/ranges.hpp"

namespace kw::passes {

using namespace ir;

std::optional<Range> Ranges::range_of_step(std::optional<Value> step) {
  return step && width_of(*step) >= 32 && invariant(*step) ? range(*step) : std::nullopt;
}

void Ranges::bound_followers(const Op& loop, const Op& branch, const Range& steps_taken) {
  for (std::size_t i = 0; i < loop.parameters.size(); ++i) {
    const auto step = ranges_.contains(loop.parameters[i])
                          ? std::nullopt
                          : range_of_step(step_of(loop, branch, i, definitions_));
    const auto first = step ? range(loop.operands[i]) : std::nullopt;
    if (!step || !first) continue;
    const Range reached = intervals_.sum(*first, intervals_.product(steps_taken, *step));
    bound(loop.parameters[i], intervals_.as_number(reached, width_of(loop.parameters[i]), true));
  }
}

std::optional<Value> Ranges::learn(const Op& loop, const Op& branch) {
  const auto test = loop_test(loop, branch, definitions_);
  if (!test || ranges_.contains(loop.parameters[test->counter])) return std::nullopt;
  const bool rises = test->rises;
  const Value counter = loop.parameters[test->counter];
  const auto step = range_of_step(test->step);
  const auto first = range(loop.operands[test->counter]);
  const auto limit = range(test->limit);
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
  if (!test->includes_limit) end = in.sum(end, in.between(-1, -1));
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
  // Unless the bounds hold, nothing is known of whether the loop is entered.
  return in.either(is_entered, in.negation(holds));
}

}  // namespace kw::passes
