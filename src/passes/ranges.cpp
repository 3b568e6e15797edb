#include "passes/ranges.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ir/traits.hpp"

namespace kw::passes {

using namespace ir;

namespace {

// A wider index that comes from data seldom uses its whole type, so a proof from the type would only fail.
constexpr unsigned widest_bounded_by_type = 8;

}  // namespace

Ranges::Ranges(Builder& builder, const std::vector<const Op*>& definitions, std::function<bool(Value)> exists)
    : intervals_(builder, definitions),
      kernel_(builder.function()),
      definitions_(definitions),
      exists_(std::move(exists)) {}

void Ranges::bound(Value value, const Range& range) {
  invariants_[value] = std::nullopt;
  ranges_.insert_or_assign(value, range);
}

void Ranges::assume(Value condition, bool value) { invariants_[condition] = intervals_.truth(value); }

std::optional<Value> Ranges::invariant(Value value) {
  if (exists_(value)) return value;
  const auto [known, is_new] = invariants_.try_emplace(value);
  if (is_new) known->second = recompute(*definitions_[value]);
  return known->second;
}

std::optional<Value> Ranges::recompute(const Op& op) {
  // Float arithmetic could round differently the second time.
  const bool rounds = (op.code >= Opcode::fadd && op.code <= Opcode::math) ||
                      (op.code >= Opcode::fconvert && op.code <= Opcode::float_to_unsigned);
  const bool reads_argument = op.code == Opcode::load && kernel_.objects[op.object].space == Space::argument;
  if (rounds || !(has(op.code, pure | divides) || reads_argument)) return std::nullopt;
  Expression copy{op.code, kernel_.types[op.result()], {none, none, none}, op.immediate, op.object};
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const auto operand = invariant(op.operands[i]);
    if (!operand) return std::nullopt;
    copy.operands.at(i) = *operand;
  }
  Intervals& in = intervals_;
  if (reads_argument) {
    const std::int64_t offset = in.known(copy.operands[0]).value_or(-1);
    if (offset < 0 ||
        static_cast<std::uint64_t>(offset) + byte_size(copy.type) > kernel_.objects[op.object].size)
      return std::nullopt;
  }
  if (has(op.code, divides)) {
    const auto equals = [&](Value value, std::int64_t number) {
      return in.binary(Opcode::eq, value, in.constant(copy.type, number));
    };
    Value traps = equals(copy.operands[1], 0);
    if (op.code == Opcode::sdiv || op.code == Opcode::srem) {
      const std::int64_t lowest = std::numeric_limits<std::int64_t>::min() >> (64 - bit_width(copy.type));
      traps = in.either(traps, in.both(equals(copy.operands[0], lowest), equals(copy.operands[1], -1)));
    }
    copy.operands[1] = in.select(traps, in.constant(copy.type, 1), copy.operands[1]);
  }
  return in.make(copy);
}

std::optional<Range> Ranges::range(Value value, unsigned depth) {
  constexpr unsigned max_depth = 12;
  if (const auto known = ranges_.find(value); known != ranges_.end()) return known->second;
  const Type type = intervals_.type_of(value);
  if (!is_integer(type) || type == Type::boolean) return std::nullopt;
  std::optional<Range> found;
  if (const auto outside = invariant(value)) {
    found = intervals_.point(*outside);
  } else if (depth < max_depth) {
    found = of_operation(*definitions_[value], depth + 1);
  }
  if (found) ranges_.emplace(value, *found);
  return found;
}

std::optional<Range> Ranges::of_operation(const Op& op, unsigned depth) {
  if (has(op.code, divides)) return of_division(op, depth);
  switch (op.code) {
    case Opcode::trunc:
      return range(op.operands[0], depth);
    case Opcode::zext:
    case Opcode::sext:
      return of_extension(op, depth);
    case Opcode::bit_and:
    case Opcode::shl:
    case Opcode::lshr:
    case Opcode::ashr:
      return of_bits(op, depth);
    case Opcode::select: {
      const auto condition = invariant(op.operands[0]);
      if (!condition) return of_clamp(op);
      if (const auto taken = intervals_.known(*condition))
        return range(op.operands[*taken != 0 ? 1 : 2], depth);
      const auto if_true = range(op.operands[1], depth);
      const auto if_false = if_true ? range(op.operands[2], depth) : std::nullopt;
      if (!if_true || !if_false) return std::nullopt;
      return intervals_.choice(*condition, *if_true, *if_false);
    }
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul: {
      const auto x = range(op.operands[0], depth);
      const auto y = x ? range(op.operands[1], depth) : std::nullopt;
      if (!x || !y) return std::nullopt;
      if (op.code == Opcode::mul) return intervals_.product(*x, *y);
      return op.code == Opcode::add ? intervals_.sum(*x, *y) : intervals_.difference(*x, *y);
    }
    default:
      return std::nullopt;
  }
}

// The unsigned minimum of anything and an invariant.
std::optional<Range> Ranges::of_clamp(const Op& select) {
  const Op& test = *definitions_[select.operands[0]];
  if ((test.code != Opcode::ult && test.code != Opcode::ule) || test.operands[0] != select.operands[1] ||
      test.operands[1] != select.operands[2]) {
    return std::nullopt;
  }
  const auto first = invariant(test.operands[0]);
  const auto limit = first ? first : invariant(test.operands[1]);
  if (!limit) return std::nullopt;
  return up_to(*limit);
}

Range Ranges::up_to(Value limit) {
  Range range = intervals_.as_number(intervals_.point(limit), width_of(limit), false);
  range.low = intervals_.number(0);
  return range;
}

std::optional<Range> Ranges::of_extension(const Op& op, unsigned depth) {
  const unsigned width = width_of(op.operands[0]);
  const bool is_signed = op.code == Opcode::sext;
  if (width <= widest_bounded_by_type) {
    const std::int64_t count = std::int64_t{1} << width;
    return is_signed ? intervals_.between(-count / 2, count / 2 - 1) : intervals_.between(0, count - 1);
  }
  // A 16-bit position is meant to wrap.
  const auto narrow = width == 32 ? range(op.operands[0], depth) : std::nullopt;
  if (!narrow) return std::nullopt;
  return intervals_.as_number(*narrow, width, is_signed);
}

std::optional<Range> Ranges::of_division(const Op& op, unsigned depth) {
  const auto outside = invariant(op.operands[1]);
  if (!outside) return std::nullopt;
  const Range divisor = intervals_.point(*outside);
  const unsigned width = width_of(op.result());
  const bool is_signed = op.code == Opcode::sdiv || op.code == Opcode::srem;
  std::optional<Range> x = range(op.operands[0], depth);
  if (x) x = intervals_.as_number(*x, is_signed ? width - 1 : width, false);
  if (op.code == Opcode::urem) return intervals_.remainder(x, divisor);
  if (!x) return std::nullopt;
  if (op.code == Opcode::srem) return intervals_.provided(intervals_.remainder(x, divisor), x->holds);
  return intervals_.quotient(*x, divisor);
}

std::optional<Range> Ranges::of_bits(const Op& op, unsigned depth) {
  Intervals& in = intervals_;
  const auto outside = invariant(op.operands[1]);
  if (!outside) return std::nullopt;
  const auto known = in.known(*outside);
  const unsigned width = width_of(op.result());
  std::optional<Range> x = range(op.operands[0], depth);
  if (op.code == Opcode::bit_and) {
    const Range masked = up_to(*outside);
    if (x && known && masked.bits < 62 && std::has_single_bit(static_cast<std::uint64_t>(*known) + 1))
      return in.remainder(in.as_number(*x, width, false), in.between(*known + 1, *known + 1));
    return masked;
  }
  const unsigned count = known ? static_cast<std::uint64_t>(*known) % width : 0;
  if (count == 0 || count > 61) return std::nullopt;
  const Range power = in.between(std::int64_t{1} << count, std::int64_t{1} << count);
  const Range any = in.between(0, static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - width) >> count));
  if (!x)
    return op.code == Opcode::lshr && any.bits <= widest_bounded_by_type ? std::optional(any) : std::nullopt;
  if (op.code == Opcode::shl) return in.product(*x, power);
  const Range shifted =
      in.quotient(in.as_number(*x, op.code == Opcode::ashr ? width - 1 : width, false), power);
  // The top bits of a hash are bounded although the hash wraps.
  return op.code == Opcode::lshr ? in.choice(shifted.holds, shifted, any) : shifted;
}

std::optional<Value> Ranges::proof_of_comparison(Opcode code, Value left, Value right, bool value) {
  // Two sides that both move, move together, which intervals cannot follow.
  if (!invariant(left) && !invariant(right)) return std::nullopt;
  const auto first = range(left);
  const auto second = range(right);
  if (!first || !second) return std::nullopt;
  Intervals& in = intervals_;
  const bool is_signed = code != Opcode::ult && code != Opcode::ule;
  const Range x = in.as_number(*first, width_of(left), is_signed);
  const Range y = in.as_number(*second, width_of(left), is_signed);
  if (code == Opcode::eq || code == Opcode::ne) {
    if (value == (code == Opcode::eq)) return std::nullopt;
    return in.either(in.below(x, y, false), in.below(y, x, false));
  }
  const bool or_equal = code == Opcode::sle || code == Opcode::ule;
  return value ? in.below(x, y, or_equal) : in.below(y, x, !or_equal);
}

std::optional<Value> Ranges::proof_that(Value condition, bool value) {
  const Op& op = *definitions_[condition];
  std::optional<Value> proof;
  if (const auto outside = invariant(condition)) {
    proof = value ? *outside : intervals_.negation(*outside);
  } else if (compares_integers(op.code)) {
    proof = proof_of_comparison(op.code, op.operands[0], op.operands[1], value);
  }
  return proof && intervals_.known(*proof) != 0 ? proof : std::nullopt;
}

std::optional<Value> Ranges::proof_of(const Op& check) {
  if (check.code == Opcode::check) return proof_that(check.operands[0], true);
  if (!invariant(check.operands[1])) return std::nullopt;
  const auto proof = proof_of_comparison(Opcode::ult, check.operands[0], check.operands[1], true);
  return proof && intervals_.known(*proof) != 0 ? proof : std::nullopt;
}

}  // namespace kw::passes
