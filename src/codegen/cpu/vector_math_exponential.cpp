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
    const Term square = s * s;
    // As 2s = f - sf, the sum starts with f, which is exact.
    const Term rest = multiply_add(square, polynomial(square, x.either(log_float, log_double)), -f);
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
    case Function::erf:
      return x.is_single() ? std::optional(error_function(x)) : std::nullopt;
    case Function::log:
      return natural_logarithm(call, x);
    case Function::log2:
      return binary_logarithm(call);
    case Function::log1p:
      return logarithm_of_one_plus(call);
    case Function::pow:
      if (const std::optional<Term> product = constant_power(x, call.y())) return product;
      return x.is_single() ? std::optional(float_power(call)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace kw::codegen::cpu::math
