#include "passes/ranges.hpp"

#include <algorithm>
#include <bit>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {

using namespace ir;

LoopRanges::LoopRanges(Builder& builder, const Op& loop, const std::vector<const Op*>& definitions)
    : builder_(builder), definitions_(definitions), inside_(loop.parameters.begin(), loop.parameters.end()) {
  for_each_op(loop.regions[0], [&](const Op& op) {
    inside_.insert(op.results.begin(), op.results.end());
    inside_.insert(op.parameters.begin(), op.parameters.end());
  });
}

std::optional<Value> LoopRanges::invariant(Value value) {
  if (!inside_.contains(value)) return value;
  const auto [known, is_new] = invariants_.try_emplace(value);
  const Op& op = *definitions_[value];
  if (!is_new || !has(op.code, pure)) return known->second;
  Op copy{.code = op.code, .immediate = op.immediate, .object = op.object};
  for (const Value operand : op.operands) {
    const auto outside = invariant(operand);
    if (!outside) return std::nullopt;
    copy.operands.push_back(*outside);
  }
  return known->second = builder_.emit(std::move(copy), builder_.type_of(value));
}

Value LoopRanges::both(Value first, Value second) { return builder_.binary(Opcode::bit_and, first, second); }

Range LoopRanges::point(Value outside) {
  const Value wide = builder_.resize(outside, Type::i64, false);
  unsigned bits = bit_width(builder_.type_of(outside));
  if (outside < definitions_.size()) {
    const Op& op = *definitions_[outside];
    if (op.code == Opcode::constant) bits = static_cast<unsigned>(std::bit_width(op.immediate));
    if (is_position(op.code) || op.code == Opcode::length) bits = 63;
    if (op.code == Opcode::local_id || op.code == Opcode::group_size) bits = 31;
  }
  return {wide, wide, builder_.boolean(true), bits};
}

Range LoopRanges::narrowed(Range range, unsigned bits) {
  if (range.bits <= bits) return range;
  range.holds =
      both(range.holds, builder_.binary(Opcode::ult, range.high, builder_.i64(std::uint64_t{1} << bits)));
  range.bits = bits;
  return range;
}

Range LoopRanges::sum(Range x, Range y) {
  x = narrowed(x, 63);
  y = narrowed(y, 63);
  return {builder_.binary(Opcode::add, x.low, y.low), builder_.binary(Opcode::add, x.high, y.high),
          both(x.holds, y.holds), std::max(x.bits, y.bits) + 1};
}

Range LoopRanges::difference(const Range& x, const Range& y) {
  return {builder_.binary(Opcode::sub, x.low, y.high), builder_.binary(Opcode::sub, x.high, y.low),
          both(both(x.holds, y.holds), builder_.binary(Opcode::ule, y.high, x.low)), x.bits};
}

Range LoopRanges::product(Range x, Range y) {
  if (x.bits < y.bits) std::swap(x, y);
  y = narrowed(y, 32);
  x = narrowed(x, 64 - y.bits);
  return {builder_.binary(Opcode::mul, x.low, y.low), builder_.binary(Opcode::mul, x.high, y.high),
          both(x.holds, y.holds), x.bits + y.bits};
}

std::optional<Range> LoopRanges::range(Value value, unsigned depth) {
  constexpr unsigned max_depth = 8;
  constexpr unsigned widest_bounded_by_type = 8;
  if (const auto known = ranges_.find(value); known != ranges_.end()) return known->second;
  const unsigned width = bit_width(builder_.type_of(value));
  std::optional<Range> found;
  if (const auto outside = invariant(value)) {
    found = point(*outside);
  } else if (depth < max_depth) {
    found = of_operation(*definitions_[value], depth + 1);
  }
  if (!found && width <= widest_bounded_by_type)
    found = {builder_.i64(0), builder_.i64((1U << width) - 1), builder_.boolean(true), width};
  // An operation whose exact result fits its type has not wrapped.
  if (found) found = ranges_[value] = narrowed(*found, width);
  return found;
}

std::optional<Range> LoopRanges::of_operation(const Op& op, unsigned depth) {
  if (!has(op.code, pure)) return std::nullopt;
  Builder& b = builder_;
  const Type type = b.type_of(op.operands[0]);
  const auto known = op.operands.size() == 2 ? constant_of(*definitions_[op.operands[1]]) : std::nullopt;
  const auto exactly = [&](std::uint64_t number) {
    return Range{b.i64(number), b.i64(number), b.boolean(true),
                 static_cast<unsigned>(std::bit_width(number))};
  };
  if (op.code == Opcode::bit_and && known) {
    Range masked = exactly(*known);
    masked.low = b.i64(0);
    return masked;
  }
  const bool resizes = op.code >= Opcode::trunc && op.code <= Opcode::sext;
  const bool combines = op.code >= Opcode::add && op.code <= Opcode::mul;
  if (!resizes && !combines && !(op.code == Opcode::shl && known)) return std::nullopt;
  const auto x = range(op.operands[0], depth);
  if (!x) return std::nullopt;
  if (resizes) return op.code == Opcode::sext ? narrowed(*x, bit_width(type) - 1) : *x;
  if (op.code == Opcode::shl) return product(*x, exactly(std::uint64_t{1} << (*known % bit_width(type))));
  if (op.code == Opcode::add && known && sign_extend(*known, type) < 0)
    return difference(*x, exactly(truncate(0 - *known, type)));
  const auto y = range(op.operands[1], depth);
  if (!y) return std::nullopt;
  if (op.code == Opcode::sub) return difference(*x, *y);
  return op.code == Opcode::add ? sum(*x, *y) : product(*x, *y);
}

/// What every way round the loop adds to the parameter, if each passes `branch`.
std::optional<Value> LoopRanges::step_of(const Op& loop, const Op& branch, std::size_t parameter) const {
  std::set<Value> steps;
  bool is_past_branch = false;
  const Value counter = loop.parameters[parameter];
  for_each_op(loop.regions[0], [&](const Op& op) {
    is_past_branch |= &op == &branch;
    if (op.code != Opcode::repeat || op.label != loop.label) return;
    const Op& next = *definitions_[op.operands[parameter]];
    const bool adds =
        next.code == Opcode::add && (next.operands[0] == counter || next.operands[1] == counter);
    steps.insert(adds && is_past_branch ? next.operands[next.operands[0] == counter ? 1 : 0] : none);
  });
  return steps.size() == 1 && *steps.begin() != none ? std::optional(*steps.begin()) : std::nullopt;
}

void LoopRanges::learn(const Op& loop, const Op& branch) {
  const Op& taken = branch.regions[0].front();
  const Op& negation = *definitions_[branch.operands[0]];
  if (taken.code != Opcode::exit || taken.label == branch.label || negation.code != Opcode::bit_xor ||
      constant_of(*definitions_[negation.operands[1]]) != 1) {
    return;
  }
  const Op& test = *definitions_[negation.operands[0]];
  if (test.code < Opcode::slt || test.code > Opcode::ule) return;
  const Value counter = test.operands[0];
  const auto place =
      static_cast<std::size_t>(std::ranges::find(loop.parameters, counter) - loop.parameters.begin());
  const auto step = place < loop.parameters.size() ? step_of(loop, branch, place) : std::nullopt;
  const unsigned width = bit_width(builder_.type_of(counter));
  if (!step || !invariant(*step) || width < 32) return;
  const auto first = range(loop.operands[place]);
  const auto limit = range(test.operands[1]);
  if (!first || !limit) return;

  // With these three so small, the counter neither wraps nor turns negative.
  Builder& b = builder_;
  const Range start = narrowed(*first, width - 2);
  const Range end = narrowed(*limit, width - 2);
  const Range stride = narrowed(*range(*step), width - 2);
  const bool excludes_limit = test.code == Opcode::slt || test.code == Opcode::ult;
  const Value past = b.binary(Opcode::add, end.high, b.i64(excludes_limit ? 0 : 1));
  Value last = b.binary(Opcode::sub, past, b.i64(1));
  if (const auto size = constant_of(*definitions_[*step]); size > 1 && start.low == start.high) {
    last = b.binary(Opcode::sub, last,
                    b.binary(Opcode::urem, b.binary(Opcode::sub, last, start.low), b.i64(*size)));
  }
  const Value holds =
      both(both(start.holds, end.holds), both(stride.holds, b.binary(Opcode::ult, start.low, past)));
  ranges_[counter] = {start.low, last, holds, end.bits};
}

}  // namespace kw::passes
