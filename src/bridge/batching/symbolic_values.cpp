#include "bridge/batching/symbolic_values.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::detail {
namespace {

using ir::Opcode;

constexpr int max_expression_depth = 48;
constexpr int max_steps_for_an_operation = 1000;
// No item lives to run so many.
constexpr Wide max_iterations = Wide{1} << 52;

Wide lowest_of(ir::Type type, bool is_signed) { return is_signed ? -(Wide{1} << (bit_width(type) - 1)) : 0; }
Wide highest_of(ir::Type type, bool is_signed) {
  return (Wide{1} << (bit_width(type) - (is_signed ? 1 : 0))) - 1;
}

Wide wrapped(Wide number, ir::Type type, bool is_signed) {
  const std::uint64_t bits = ir::truncate(static_cast<std::uint64_t>(number), type);
  return is_signed ? Wide{ir::sign_extend(bits, type)} : Wide{bits};
}

bool compares_signed(Opcode code) { return code == Opcode::slt || code == Opcode::sle; }
bool tests_equality(Opcode code) { return code == Opcode::eq || code == Opcode::ne; }

}  // namespace

SymbolicValues::SymbolicValues(const ir::Function& kernel, Readings may_wrap)
    : kernel_(kernel),
      definitions_(ir::definitions(kernel)),
      may_wrap_(std::move(may_wrap)),
      is_steady_(kernel.types.size()) {}

template <class Result, class Step>
Result SymbolicValues::descend(const Step& step, Result otherwise) {
  if (depth_ == max_expression_depth || ++steps_ > max_steps_for_an_operation) return otherwise;
  ++depth_;
  Result result = step();
  --depth_;
  return result;
}

Sum SymbolicValues::positional_symbol(Wide low, Wide high) {
  Sum symbol = known.symbol(low, high);
  positional_.insert(only_symbol(symbol));
  return symbol;
}

void SymbolicValues::define(ir::Value value, const Sum& sum) {
  defined_[value] = sum;
  is_steady_[value] = !varies(sum);
  forms_.clear();
}

void SymbolicValues::reach(const ir::Op& op) {
  steps_ = 0;
  // The walk refuses what varies on its way into memory or through a jump, so what comes out is steady.
  const bool is_steady = !has(op.code, ir::pure | ir::divides) ||
                         std::ranges::all_of(op.operands, [&](ir::Value value) { return is_steady_[value]; });
  for (const ir::Value result : op.results) {
    if (!defined_.contains(result)) is_steady_[result] = is_steady || !varies(result);
  }
}

SymbolicValues::Iteration SymbolicValues::enter_loop(const ir::Op& loop) {
  const Sum count = known.symbol(0, max_iterations);
  std::vector<const ir::Op*> repeats;
  ir::for_each_op(loop.regions[0], [&](const ir::Op& op) {
    if (op.code == Opcode::repeat && op.label == loop.label) repeats.push_back(&op);
  });
  for (std::size_t i = 0; i < loop.parameters.size(); ++i) {
    const ir::Value parameter = loop.parameters[i];
    const ir::Type type = kernel_.types[parameter];
    is_steady_[parameter] = true;
    if (repeats.empty() || (type != ir::Type::i32 && type != ir::Type::i64)) continue;
    const auto step_of = [&](const ir::Op* repeat) {
      steps_ = 0;
      // Looking ahead learns facts from operations that may never run.
      const std::size_t mark = known.mark();
      Sum step = form(repeat->operands[i], false) - form(parameter, false);
      forget_since(mark);
      return step;
    };
    const Sum step = step_of(repeats[0]);
    if (!step.is_constant() || std::ranges::any_of(repeats, [&](auto* op) { return step_of(op) != step; }))
      continue;
    counters_[parameter] = {loop.operands[i], wrapped(step.constant, type, true), count, parameter};
    is_steady_[parameter] = is_steady_[loop.operands[i]];
  }
  add_followers(loop);
  return {only_symbol(count), loop.parameters.empty() ? 0 : loop.parameters[0]};
}

// That `k` does not wrap says nothing of `k + 1`, so that gets an induction of its own.
void SymbolicValues::add_followers(const ir::Op& loop) {
  ir::for_each_op(loop.regions[0], [&](const ir::Op& op) {
    if (op.code != Opcode::add || !is_counter(op.operands[0]) || !constant_of(op.operands[1]) ||
        std::ranges::count(loop.parameters, op.operands[0]) == 0) {
      return;
    }
    const ir::Type type = kernel_.types[op.result()];
    Counter follower = counters_.at(op.operands[0]);
    follower.lead = wrapped(constant_of(op.operands[1]).value_or(0), type, true);
    counters_[op.result()] = follower;
    for (const bool is_signed : {false, true}) {
      steps_ = 0;
      if (!known.proves_within(exact(follower.first, is_signed) + follower.lead, lowest_of(type, is_signed),
                               highest_of(type, is_signed))) {
        unproven_.emplace(op.result(), is_signed);
      }
    }
  });
}

void SymbolicValues::advance(ir::Value counter) {
  const ir::Type type = kernel_.types[counter];
  for (const auto& [value, each] : counters_) {
    if (each.parameter != counter) continue;
    for (const bool is_signed : {false, true}) {
      steps_ = 0;
      const Sum next = exact(each.first, is_signed) + each.lead + (each.iterations + 1) * each.step;
      if (!known.proves(each.step < 0 ? next - lowest_of(type, is_signed)
                                      : highest_of(type, is_signed) - next))
        unproven_.emplace(value, is_signed);
    }
  }
}

SymbolicValues::Readings SymbolicValues::unfounded() const {
  Readings both;
  std::ranges::set_intersection(relied_on_, unproven_, std::inserter(both, both.end()));
  return both;
}

void SymbolicValues::forget_since(std::size_t mark) {
  known.forget_since(mark);
  forms_.clear();
}

std::optional<std::uint64_t> SymbolicValues::constant_of(ir::Value value) const {
  const ir::Op& op = *definitions_[value];
  return op.code == Opcode::constant ? std::optional(op.immediate) : std::nullopt;
}

Sum SymbolicValues::name(ir::Value value, bool is_signed, bool is_murky, const Sum& base) {
  const ir::Type type = kernel_.types[value];
  auto [entry, is_new] = names_.try_emplace({value, is_signed, base.terms});
  if (is_new) {
    const Wide any = Wide{1} << 66;
    entry->second = base.terms.empty() ? known.symbol(lowest_of(type, is_signed), highest_of(type, is_signed))
                                       : known.symbol(-any, any);
    named_values_[only_symbol(entry->second)] = value;
  }
  Sum sum = base + entry->second;
  sum.is_murky = is_murky && !is_steady_[value];
  return sum;
}

Sum SymbolicValues::form(ir::Value value, bool is_signed) {
  if (const auto found = defined_.find(value); found != defined_.end()) return found->second;
  if (const auto found = forms_.find({value, is_signed}); found != forms_.end()) return found->second;
  const ir::Op& op = *definitions_[value];
  const auto find = [&]() -> std::optional<Sum> {
    if (const auto found = counters_.find(value); found != counters_.end()) {
      const Counter& counter = found->second;
      return exact(counter.first, is_signed) + counter.lead + counter.iterations * counter.step;
    }
    std::optional<Sum> sum = expand(op, is_signed);
    return sum ? sum : opaque(op, value, is_signed);
  };
  std::optional<Sum> sum = descend(find, std::optional<Sum>());
  if (!sum || !sum->is_tame()) sum = name(value, is_signed, true);
  if (sum->terms.empty()) sum->constant = wrapped(sum->constant, kernel_.types[value], true);
  return forms_[{value, is_signed}] = *sum;
}

Sum SymbolicValues::exact(ir::Value value, bool is_signed) {
  const ir::Type type = kernel_.types[value];
  Sum sum = form(value, is_signed);
  if (sum.is_constant()) return wrapped(sum.constant, type, is_signed);
  if (is_counter(value) && !may_wrap_.contains({value, is_signed})) {
    relied_on_.emplace(value, is_signed);
    return sum;
  }
  if (known.proves_within(sum, lowest_of(type, is_signed), highest_of(type, is_signed))) return sum;
  return name(value, is_signed, varies(sum));
}

std::optional<Sum> SymbolicValues::expand(const ir::Op& op, bool is_signed) {
  const auto operand = [&](std::size_t i) { return form(op.operands[i], is_signed); };
  const auto times = [](const Sum& sum, Wide factor) {
    Sum probe;
    probe.terms[0] = factor;
    return probe.is_tame() ? std::optional(sum * factor) : std::nullopt;
  };
  switch (op.code) {
    case Opcode::constant:
      return Sum(op.immediate);
    case Opcode::add:
      return operand(0) + operand(1);
    case Opcode::sub:
      return operand(0) - operand(1);
    case Opcode::mul:
      if (const Sum factor = operand(1); factor.is_constant()) return times(operand(0), factor.constant);
      if (const Sum factor = operand(0); factor.is_constant()) return times(operand(1), factor.constant);
      return std::nullopt;
    case Opcode::shl:
      if (const Sum count = operand(1); count.is_constant())
        return times(operand(0), Wide{1} << (count.constant & (bit_width(kernel_.types[op.result()]) - 1)));
      return std::nullopt;
    case Opcode::trunc:
      return operand(0);
    case Opcode::zext:
    case Opcode::sext:
      if (kernel_.types[op.operands[0]] != ir::Type::boolean)
        return exact(op.operands[0], op.code == Opcode::sext);
      return std::nullopt;
    case Opcode::select:
      return selected(op, is_signed);
    case Opcode::udiv:
    case Opcode::sdiv:
    case Opcode::lshr:
    case Opcode::ashr:
      return quotient(op);
    default:
      return std::nullopt;
  }
}

Sum SymbolicValues::opaque(const ir::Op& op, ir::Value value, bool is_signed) {
  const bool is_murky = !is_steady_[value] &&
                        std::ranges::any_of(op.operands, [&](ir::Value operand) { return varies(operand); });
  // What is known of it under the other sign holds for both, if it is small.
  if (names_.contains({value, !is_signed, {}})) {
    Sum other = name(value, !is_signed, is_murky);
    if (known.proves_within(other, 0, highest_of(kernel_.types[value], true))) return other;
  }
  const bool is_bounded = op.code == Opcode::urem || op.code == Opcode::bit_and;
  Sum sum = name(value, is_signed && !is_bounded, is_murky);
  if (is_bounded) {
    known.assume(exact(op.operands[0], false) - sum);
    known.assume(exact(op.operands[1], false) - sum - (op.code == Opcode::urem ? 1 : 0));
  }
  return sum;
}

Sum SymbolicValues::quotient(const ir::Op& op) {
  const bool is_signed = op.code == Opcode::sdiv || op.code == Opcode::ashr;
  const Sum dividend = exact(op.operands[0], is_signed);
  const Sum second = exact(op.operands[1], is_signed);
  const bool shifts = op.code == Opcode::lshr || op.code == Opcode::ashr;
  const Wide divisor =
      shifts ? Wide{1} << (second.constant & (bit_width(kernel_.types[op.result()]) - 1)) : second.constant;
  Sum sum = name(op.result(), is_signed, varies(dividend) || varies(second));
  if (!second.is_constant() || divisor <= 0 || !known.proves(dividend)) return sum;
  if (dividend.common_divisor() % divisor == 0) return dividend.divided(divisor);
  known.assume(dividend - sum * divisor);
  known.assume(sum * divisor + (divisor - 1) - dividend);
  return sum;
}

// A minimum, a maximum or a clamp is bounded by its arms.
Sum SymbolicValues::selected(const ir::Op& select, bool is_signed) {
  const ir::Value condition = select.operands[0];
  if (const std::optional<bool> outcome = decide(condition))
    return form(select.operands[*outcome ? 1 : 2], is_signed);
  if (const Opcode test = definitions_[condition]->code; ir::compares_integers(test) && !tests_equality(test))
    is_signed = compares_signed(test);
  const std::array arms{exact(select.operands[1], is_signed), exact(select.operands[2], is_signed)};
  const bool is_murky = varies(condition) || varies(arms[0] - arms[1]);
  Sum sum = name(select.result(), is_signed, is_murky, is_murky ? Sum() : positional_part(arms[0]));

  const Sum base = positional_part(sum);
  std::vector<Sum> facts{base - std::min(known.least(base - arms[0]), known.least(base - arms[1])) - sum};
  bool stays_above_base = true;
  for (const std::size_t taken : {0, 1}) {
    const std::size_t mark = known.mark();
    assume(condition, taken == 0);
    const Sum& other = arms.at(1 - taken);
    if (known.proves(other - arms.at(taken))) facts.push_back(other - sum);
    if (known.proves(arms.at(taken) - other)) facts.push_back(sum - other);
    stays_above_base &= known.proves(arms.at(taken) - base);
    forget_since(mark);
  }
  if (stays_above_base) facts.push_back(sum - base);
  for (const Sum& fact : facts) known.assume(fact);
  return sum;
}

Sum SymbolicValues::positional_part(const Sum& sum) const {
  Sum part;
  for (const auto& term : sum.terms) {
    if (positional_.contains(term.first)) part.terms.insert(term);
  }
  return part;
}

bool SymbolicValues::varies(const Sum& sum) const {
  return sum.is_murky || !positional_part(sum).terms.empty();
}

bool SymbolicValues::varies(ir::Value value) {
  if (is_steady_[value]) return false;
  const ir::Op& op = *definitions_[value];
  const ir::Type type = kernel_.types[value];
  if (type != ir::Type::boolean && is_integer(type)) return varies(form(value, false));
  const auto find = [&] {
    if (ir::compares_integers(op.code) && kernel_.types[op.operands[0]] != ir::Type::boolean)
      return comparison_varies(op.code, op.operands[0], op.operands[1]);
    return std::ranges::any_of(op.operands, [&](ir::Value operand) { return varies(operand); });
  };
  return descend(find, true);
}

bool SymbolicValues::comparison_varies(Opcode code, ir::Value left, ir::Value right) {
  const Sum difference = tests_equality(code) ? sum_of(left) - sum_of(right) : margin(code, left, right);
  return varies(difference) && !decide(code, left, right);
}

Sum SymbolicValues::margin(Opcode code, ir::Value left, ir::Value right) {
  const bool is_strict = code == Opcode::slt || code == Opcode::ult;
  return exact(right, compares_signed(code)) - exact(left, compares_signed(code)) - (is_strict ? 1 : 0);
}

std::optional<bool> SymbolicValues::decide(Opcode code, ir::Value left, ir::Value right) {
  if (tests_equality(code)) {
    const Sum difference = exact(left, false) - exact(right, false);
    if (difference == Sum()) return code == Opcode::eq;
    if (known.proves(difference - 1) || known.proves(-1 - difference)) return code == Opcode::ne;
    return std::nullopt;
  }
  const Sum room = margin(code, left, right);
  if (known.proves(room)) return true;
  return known.proves(-1 - room) ? std::optional(false) : std::nullopt;
}

std::optional<bool> SymbolicValues::decide(ir::Value condition) {
  const ir::Op& op = *definitions_[condition];
  if (!ir::compares_integers(op.code) || kernel_.types[op.operands[0]] == ir::Type::boolean)
    return std::nullopt;
  return decide(op.code, op.operands[0], op.operands[1]);
}

void SymbolicValues::assume_below(ir::Value index, ir::Value limit) {
  known.assume(margin(Opcode::ult, index, limit));
  // Below a small limit, it is not negative when it is read as signed.
  if (const Sum top = exact(limit, false); known.proves(highest_of(kernel_.types[limit], true) - top)) {
    const Sum value = exact(index, true);
    known.assume(value);
    known.assume(top - value - 1);
  }
  forms_.clear();
}

void SymbolicValues::assume_unequal(const Sum& difference, const Iteration* ends) {
  const auto is_from_outside = [&](const auto& term) {
    const auto named = named_values_.find(term.first);
    return named == named_values_.end() || named->second < ends->first_value;
  };
  const Wide unit = difference.common_divisor();
  if (unit == 0 || difference.constant % unit != 0) return;
  for (const Sum& distance : {difference.divided(unit), (difference * -1).divided(unit)}) {
    // A distance that falls by one in each iteration cannot pass 0 without ending the loop.
    Sum start = distance;
    if (ends != nullptr && distance.factor_of(ends->count) == -1 &&
        std::ranges::all_of(distance.terms, is_from_outside)) {
      start.terms.erase(ends->count);
    }
    if (known.proves(start)) known.assume(distance - 1);
  }
}

void SymbolicValues::assume(ir::Value condition, bool outcome, const Iteration* ends) {
  const ir::Op& op = *definitions_[condition];
  const auto learn = [&] {
    if (op.code == Opcode::bit_xor && definitions_[op.operands[1]]->code == Opcode::constant) {
      assume(op.operands[0], outcome != (definitions_[op.operands[1]]->immediate != 0), ends);
    } else if (op.code == (outcome ? Opcode::bit_and : Opcode::bit_or)) {
      for (const ir::Value operand : op.operands) assume(operand, outcome, ends);
    } else if (!ir::compares_integers(op.code) || kernel_.types[op.operands[0]] == ir::Type::boolean) {
      return false;
    } else if (tests_equality(op.code)) {
      if ((op.code == Opcode::ne) == outcome) {
        assume_unequal(sum_of(op.operands[0]) - sum_of(op.operands[1]), ends);
      } else {
        const Sum difference = exact(op.operands[0], false) - exact(op.operands[1], false);
        known.assume(difference);
        known.assume(difference * -1);
      }
    } else if (op.code == (outcome ? Opcode::ult : Opcode::ule)) {
      assume_below(op.operands[outcome ? 0 : 1], op.operands[outcome ? 1 : 0]);
    } else {
      const Sum room = margin(op.code, op.operands[0], op.operands[1]);
      known.assume(outcome ? room : -1 - room);
    }
    return true;
  };
  if (descend(learn, false)) forms_.clear();
}

}  // namespace kw::detail
