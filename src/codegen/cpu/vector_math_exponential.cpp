// Exponentials, logarithms and the functions that are made of them.
#include <numbers>

#include <llvm/IR/PatternMatch.h>

#include "codegen/cpu/vector_math_call.hpp"
#include "codegen/cpu/vector_math_coefficients.hpp"

namespace kw::codegen::cpu::math {
namespace {

using namespace coefficients;
using std::numbers::ln2;
using std::numbers::log2e;

Term one_plus(const Term& x, std::span<const double> series) {
  std::vector<double> all{1};
  all.insert(all.end(), series.begin(), series.end());
  return polynomial(x, all);
}

/// The bias of `n` must be the exponent's.
Term two_to_the(const Rounded& n) { return (n.low_bits() << n.sum.fraction_bits()).from_bits(); }

/// x * 2^n in two halves, since 2^n alone may not be a normal number. The bias must be twice the exponent's.
Term scaled_in_halves(const Term& x, const Rounded& n) {
  const Term half = (n.low_bits() << (x.fraction_bits() - 1)) & x.like(infinity).bits();
  return x * half.from_bits() * ((n.low_bits() << x.fraction_bits()) - half).from_bits();
}

/// exp x = 2^n exp r, with |r| <= ln(2) / 2. There is no branch, as softmax underflows all the time.
Term exponential(Term x) {
  x = at_least(at_most(x, x.either(89, 710)), x.either(-120, -800));
  const Rounded n(x, log2e, 2 * x.exponent_bias());
  const Term r = subtract_multiple(x, n.number(), x.either(ln2_float, ln2_double));
  return scaled_in_halves(one_plus(r, x.either(exp_float, exp_double)), n);
}

Term binary_exponential(Term x) {
  x = at_least(at_most(x, x.either(129, 1025)), x.either(-170, -1150));
  const Rounded n(x, 1, 2 * x.exponent_bias());
  return scaled_in_halves(one_plus(x - n.number(), x.either(exp2_float, exp2_double)), n);
}

/// For an `x` whose result is a normal number.
Term moderate_binary_exponential(const Term& x, std::span<const double> series) {
  const Rounded n(x, 1, x.exponent_bias());
  return one_plus(x - n.number(), series) * two_to_the(n);
}

/// expm1(x) / 2 = s expm1 r + (s - 1/2) with s = 2^(n - 1), which is finite wherever the result is.
Term half_expm1(const Term& x) {
  const Rounded n(x, log2e, x.exponent_bias() - 1);
  const Term r = subtract_multiple(x, n.number(), x.either(ln2_float, ln2_double));
  const Term small = multiply_add(r * r, polynomial(r, x.either(expm1_float, expm1_double)), r);
  const Term s = two_to_the(n);
  return multiply_add(small, s, s - 0.5);
}

Term exponential_minus_one(const Term& x) {
  // Halving would lose the last bit of a subnormal, and the sum the sign of a zero.
  return select(abs(x) < 0x1p-60, x, half_expm1(at_least(at_most(x, x.either(89, 710)), -40)) * 2);
}

/// tanh x = e / (e + 2) with e = expm1 2x. From 20 on, that is 1.
Term hyperbolic_tangent(const Term& x) {
  const Term half = half_expm1(at_most(abs(x), 20) * 2);
  return flip_sign(half / (half + 1), x.bits());
}

/// With h = expm1(x) / 2, neither sum cancels.
Term hyperbolic_sine_or_cosine(const Call& call) {
  const Term size = abs(call.x());
  const Term h = half_expm1(size);
  const Term is_huge = size > size.either(88, 709);
  if (call.function == Function::cosh) return call.unless(is_huge, (h + 0.5) + 0.25 / (h + 0.5));
  const Term sine = flip_sign(h + h / multiply_add(h, 2, 1), call.x().bits());
  return call.unless(is_huge, select(size < 0x1p-60, call.x(), sine));
}

/// Only for floats.
Term error_function(const Term& x) {
  const Term size = at_most(abs(x), 4);
  const Term near = multiply_add(size, polynomial(size * size, erf_float), size);
  const Term far = 1 - moderate_binary_exponential(polynomial(size - 1, erfc_float), exp2_float);
  return flip_sign(select(size < 1, near, far), x.bits());
}

/// A positive normal number as 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
/// Then log(1 + f) = 2 atanh s. Any other operand gives some finite n, f and s.
struct LogParts {
  Term n, f, s;
};

LogParts split_for_log(const Term& x) {
  VectorBuilder& b = x.builder();
  const Term least = x.like(std::numbers::sqrt2 / 2).bits();
  const Term above = x.bits() - least;
  const Term f = ((above & ((std::int64_t{1} << x.fraction_bits()) - 1)) + least).from_bits() - 1;
  const Term s = f / (f + 2);
  if (x.is_single()) return {{b, b.CreateSIToFP(b.CreateAShr(above.value(), 23), x.type())}, f, s};
  // Before AVX-512, x86 neither converts 64-bit integers nor shifts their sign in.
  const Term field = (above + x.like(1).bits()) >> 52;
  return {(field | x.like(0x1p52).bits()).from_bits() - (0x1p52 + 1023), f, s};
}

/// `finish` makes the result from n and log(1 + f).
Term logarithm(const Call& call, const Term& x, const std::function<Term(const Term&, const Term&)>& finish) {
  const auto of_normal = [&](const Term& normal, int scaled_by) {
    const auto [n, f, s] = split_for_log(normal);
    // For a float, a longer series is quicker than the division.
    if (x.is_single()) return finish(n - scaled_by, multiply_add(f * f, polynomial(f, log_float), f));
    const Term square = s * s;
    // As 2s = f - sf, the sum starts with f, which is exact.
    const Term rest = multiply_add(square, polynomial(square, log_double), -f);
    return finish(n - scaled_by, multiply_add(s, rest, f));
  };
  return call.unless(!is_positive_normal(x), of_normal(x, 0), [&] {
    const Term above_zero = select(x < infinity, of_normal(x * 0x1p54, 54), x);
    return select(x > 0, above_zero, select(equal(x, 0), x.like(-infinity), not_a_number));
  });
}

Term natural_logarithm(const Call& call, const Term& x) {
  return logarithm(call, x, [](const Term& n, const Term& small) { return multiply_add(n, ln2, small); });
}

Term binary_logarithm(const Call& call) {
  return logarithm(call, call.x(),
                   [](const Term& n, const Term& small) { return multiply_add(small, log2e, n); });
}

/// All before the last step is small, so a power of ten gives an integer.
Term decimal_logarithm(const Call& call) {
  const std::span<const double> parts = call.x().either(log10_2_float, log10_2_double);
  return logarithm(call, call.x(), [&](const Term& n, const Term& small) {
    return multiply_add(n, parts[0], multiply_add(small, std::numbers::log10e, n * parts[1]));
  });
}

/// The logarithm's slope makes up for what rounding took from 1 + x.
Term logarithm_of_one_plus(const Call& call) {
  const Term& x = call.x();
  const Term sum = x + 1;
  const Term lost = x - (sum - 1);
  const Term result = logarithm(
      call, sum, [&](const Term& n, const Term& small) { return multiply_add(n, ln2, small + lost / sum); });
  return select(equal(sum, 1), x, result);
}

/// `size` is |x|^y where both are finite and x is not zero.
Term special_power(const Term& x, const Term& y, const Term& size) {
  const auto is_whole = [](const Term& value) { return equal(value.apply(llvm::Intrinsic::trunc), value); };
  const Term is_zero = equal(x, 0);
  const Term is_extreme = is_zero | equal(abs(x), infinity);
  Term result = select(is_extreme, select(is_zero ^ (y > 0), x.like(infinity), 0), size);
  result = select(is_whole(y) & !is_whole(y * 0.5), flip_sign(result, x.bits()), result);
  const Term is_undefined = ((x < 0) & !is_extreme & !is_whole(y)) | !equal(x, x) | !equal(y, y);
  const Term is_one = equal(y, 0) | equal(x, 1) | (equal(x, -1) & equal(abs(y), infinity));
  return select(is_one, 1, select(is_undefined, not_a_number, result));
}

/// 2^(y log2 x) in doubles is so close that a result which a float can hold is exact.
Term float_power(const Call& call) {
  const auto [n, f, s] = split_for_log(abs(call.x()).resized(64));
  const Term exponent = call.y().resized(64) * multiply_add(s, polynomial(s * s, log2_for_pow), n);
  const Term size =
      moderate_binary_exponential(at_least(at_most(exponent, 200), -200), exp2_for_pow).resized(32);
  const Term is_usual = is_positive_normal(call.x()) & (abs(call.y()) < infinity);
  return call.unless(!is_usual, size, [&] { return special_power(call.x(), call.y(), size); });
}

/// A number with twice the precision. The products need FMA.
struct Pair {
  Term high, low;
};

Pair exact_product(const Term& a, const Term& b) { return {a * b, multiply_add(a, b, -(a * b))}; }

Pair exact_sum(const Term& larger, const Term& smaller) {
  const Term sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

/// Within 2^-63, since pow magnifies the error up to 700 times.
Pair long_logarithm(const Term& x) {
  const auto [n, f, s] = split_for_log(x);
  const Pair divisor = exact_sum(2, f);
  // 1 / (2 + f) = (1 - s) / 2, and 2 atanh s has the slope 2 / (1 - s^2).
  const Term lost_from_s = multiply_add(-s, divisor.low, multiply_add(-s, divisor.high, f)) / (1 + s);
  const Pair square = exact_product(s, s);
  const Pair cube = exact_product(s, square.high);
  const Pair second = exact_product(cube.high, two_thirds[0]);
  const Term series = multiply_add(square.high, polynomial(square.high, log_for_pow), two_thirds[1]);
  const Term rest =
      multiply_add(multiply_add(s, square.low, cube.low), two_thirds[0], second.low + lost_from_s);
  const Pair first = exact_sum(n * ln2_double[0], s + s);
  const Pair both = exact_sum(first.high, second.high);
  return exact_sum(both.high, multiply_add(cube.high, series,
                                           multiply_add(n, ln2_double[1], rest + (first.low + both.low))));
}

/// exp(y log x), where only the last sum rounds noticeably.
Term double_power(const Call& call) {
  const Pair log = long_logarithm(call.x());
  const Pair exponent = exact_product(call.y(), log.high);
  const Rounded n(exponent.high, log2e, call.x().exponent_bias());
  const Term r = multiply_add(n.number(), -ln2_double[0], exponent.high);
  const Term r_low = multiply_add(n.number(), -ln2_double[1], multiply_add(call.y(), log.low, exponent.low));
  const Pair start = exact_sum(1, r);
  const Term tail = multiply_add(r * r, polynomial(r, expm1_double), start.low);
  const Term result = (start.high + multiply_add(r_low, start.high + tail, tail)) * two_to_the(n);
  return call.unless(!(is_positive_normal(call.x()) & (abs(exponent.high) < 707)), result);
}

/// Up to three roundings stay within 4 ULP.
std::optional<Term> constant_power(const Term& x, const Term& y) {
  const auto is = [&](double exponent) {
    return llvm::PatternMatch::match(y.value(), llvm::PatternMatch::m_SpecificFP(exponent));
  };
  if (is(1)) return x;
  if (is(2)) return x * x;
  if (is(3)) return x * x * x;
  if (is(4)) return (x * x) * (x * x);
  if (is(-1)) return 1 / x;
  if (is(-2)) return 1 / x / x;
  if (is(0.5)) return select(equal(x, -infinity), infinity, x.apply(llvm::Intrinsic::sqrt) + 0);
  return std::nullopt;
}

}  // namespace

std::optional<Term> inline_exponential(const Call& call) {
  const Term& x = call.x();
  switch (call.function) {
    case Function::exp:
      return exponential(x);
    case Function::exp2:
      return binary_exponential(x);
    case Function::expm1:
      return exponential_minus_one(x);
    case Function::tanh:
      return hyperbolic_tangent(x);
    case Function::sinh:
    case Function::cosh:
      return hyperbolic_sine_or_cosine(call);
    case Function::erf:
      return x.is_single() ? std::optional(error_function(x)) : std::nullopt;
    case Function::log:
      return natural_logarithm(call, x);
    case Function::log2:
      return binary_logarithm(call);
    case Function::log10:
      return decimal_logarithm(call);
    case Function::log1p:
      return logarithm_of_one_plus(call);
    case Function::pow:
      if (const std::optional<Term> product = constant_power(x, call.y())) return product;
      if (x.is_single()) return float_power(call);
      return call.target.has_fma ? std::optional(double_power(call)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace kw::codegen::cpu::math
