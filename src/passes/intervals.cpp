#include "passes/intervals.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "ir/traits.hpp"

namespace kw::passes {

using namespace ir;

namespace {

// Two such numbers can be added without overflow.
constexpr unsigned summable_bits = 62;

unsigned magnitude_bits(std::int64_t number) {
  return static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(number < 0 ? ~number : number)));
}

}  // namespace

Expression Intervals::expression_of(Value value) const {
  if (const auto found = expressions_.find(value); found != expressions_.end()) return found->second;
  Expression expression{.type = type_of(value)};
  if (value < definitions_.size() && definitions_[value]->operands.empty() &&
      has(definitions_[value]->code, pure)) {
    expression.code = definitions_[value]->code;
    expression.immediate = definitions_[value]->immediate;
  }
  return expression;
}

Value Intervals::make(Expression expression) {
  if (const auto folded = fold(*this, expression)) return *folded;
  const auto [entry, is_new] = made_.try_emplace(
      {expression.code, expression.type, expression.operands, expression.immediate, expression.object});
  if (!is_new) return entry->second;
  Op op{.code = expression.code, .immediate = expression.immediate, .object = expression.object};
  std::ranges::copy_if(expression.operands, std::back_inserter(op.operands),
                       [](Value operand) { return operand != none; });
  entry->second = builder_.emit(std::move(op), expression.type);
  expressions_[entry->second] = expression;
  return entry->second;
}

std::optional<std::int64_t> Intervals::known(Value value) const {
  const Expression expression = expression_of(value);
  if (expression.code != Opcode::constant) return std::nullopt;
  if (expression.type == Type::boolean) return static_cast<std::int64_t>(expression.immediate);
  return sign_extend(expression.immediate, expression.type);
}

Value Intervals::constant(Type type, std::int64_t number) {
  return make({.code = Opcode::constant, .type = type, .immediate = truncate(number, type)});
}

Value Intervals::binary(Opcode code, Value left, Value right) {
  return make({code, is_comparison(code) ? Type::boolean : type_of(left), {left, right, none}});
}

Value Intervals::select(Value condition, Value if_true, Value if_false) {
  return make({Opcode::select, type_of(if_true), {condition, if_true, if_false}});
}

Range Intervals::between(std::int64_t low, std::int64_t high) {
  return {number(low), number(high), truth(true), std::max(magnitude_bits(low), magnitude_bits(high)),
          low >= 0};
}

Range Intervals::point(Value value) {
  if (const auto number = known(value)) return between(*number, *number);
  const Expression source = expression_of(value);
  const Value wide = source.type == Type::i64 ? value : make({Opcode::sext, Type::i64, {value, none, none}});
  Range range{wide, wide, truth(true), bit_width(source.type) - 1,
              is_position(source.code) || source.code == Opcode::local_index ||
                  source.code == Opcode::length || source.code == Opcode::zext};
  if (source.code == Opcode::local_id || source.code == Opcode::group_size) range.bits = 31;
  if (source.code == Opcode::zext) range.bits = bit_width(type_of(source.operands[0]));
  return range;
}

Range Intervals::provided(Range range, Value condition) {
  range.holds = both(range.holds, condition);
  return range;
}

Range Intervals::narrowed(Range range, unsigned bits) {
  if (range.bits <= bits) return range;
  const std::int64_t limit = std::int64_t{1} << bits;
  range = provided(range, binary(Opcode::slt, range.high, number(limit)));
  if (!range.is_natural) range = provided(range, binary(Opcode::sle, number(-limit), range.low));
  range.bits = bits;
  return range;
}

Range Intervals::natural(Range range) {
  if (!range.is_natural) range = provided(range, binary(Opcode::sle, number(0), range.low));
  range.is_natural = true;
  return range;
}

Range Intervals::as_number(Range range, unsigned width, bool is_signed) {
  return is_signed ? narrowed(range, width - 1) : narrowed(natural(range), width);
}

Range Intervals::choice(Value condition, const Range& if_true, const Range& if_false) {
  if (const auto taken = known(condition)) return *taken != 0 ? if_true : if_false;
  return {select(condition, if_true.low, if_false.low), select(condition, if_true.high, if_false.high),
          select(condition, if_true.holds, if_false.holds), std::max(if_true.bits, if_false.bits),
          if_true.is_natural && if_false.is_natural};
}

Range Intervals::sum(Range x, Range y) {
  x = narrowed(x, summable_bits);
  y = narrowed(y, summable_bits);
  return {binary(Opcode::add, x.low, y.low), binary(Opcode::add, x.high, y.high), both(x.holds, y.holds),
          std::max(x.bits, y.bits) + 1, x.is_natural && y.is_natural};
}

Range Intervals::difference(Range x, Range y) {
  x = narrowed(x, summable_bits);
  y = narrowed(y, summable_bits);
  return {binary(Opcode::sub, x.low, y.high), binary(Opcode::sub, x.high, y.low), both(x.holds, y.holds),
          std::max(x.bits, y.bits) + 1, false};
}

Range Intervals::product(Range x, Range y) {
  if (x.is_point() && !(y.is_point() && known(y.low))) std::swap(x, y);
  const std::int64_t factor = y.is_point() ? known(y.low).value_or(0) : 0;
  if (factor < 0 && magnitude_bits(factor) < summable_bits)
    return product(difference(between(0, 0), x), provided(between(-factor, -factor), y.holds));
  // Giving up on a negative stride, which is rare, spares taking the least and greatest of four products.
  y = natural(y);
  if (!y.is_point()) x = natural(x);
  if (x.bits + y.bits > summable_bits) {
    // A stride that is only known at run time, and the number of rows, each get half of the bits.
    y = narrowed(y, known(y.high)
                        ? summable_bits
                        : std::max(summable_bits / 2, summable_bits - std::min(x.bits, summable_bits)));
    x = narrowed(x, summable_bits - y.bits);
  }
  return {binary(Opcode::mul, x.low, y.low), binary(Opcode::mul, x.high, y.high), both(x.holds, y.holds),
          std::min(x.bits + y.bits, summable_bits), x.is_natural};
}

Range Intervals::positive(const Range& divisor) {
  const Value is_positive = binary(Opcode::slt, number(0), divisor.low);
  const Value safe = select(is_positive, divisor.low, number(1));
  return {safe, safe, both(divisor.holds, is_positive), divisor.bits, true};
}

Range Intervals::quotient(const Range& x, const Range& divisor) {
  const Range by = positive(divisor);
  return {binary(Opcode::udiv, x.low, by.low), binary(Opcode::udiv, x.high, by.low), both(x.holds, by.holds),
          x.bits, true};
}

Range Intervals::remainder(const std::optional<Range>& x, const Range& divisor) {
  const Range by = positive(divisor);
  const Range any{number(0), binary(Opcode::sub, by.low, number(1)), by.holds, by.bits, true};
  if (!x) return any;
  Range one_row = any;
  one_row.low = binary(Opcode::urem, x->low, by.low);
  one_row.high = binary(Opcode::add, one_row.low, binary(Opcode::sub, x->high, x->low));
  return choice(both(x->holds, binary(Opcode::ult, one_row.high, by.low)), one_row, any);
}

Value Intervals::below(const Range& x, const Range& y, bool or_equal) {
  return both(both(x.holds, y.holds), binary(or_equal ? Opcode::sle : Opcode::slt, x.high, y.low));
}

}  // namespace kw::passes
