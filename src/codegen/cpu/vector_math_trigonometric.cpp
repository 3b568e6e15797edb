// The circular functions and their inverses.
#include <numbers>

#include "codegen/cpu/vector_math_call.hpp"
#include "codegen/cpu/vector_math_coefficients.hpp"

namespace kw::codegen::cpu::math {
namespace {

using namespace coefficients;
using std::numbers::pi;

/// x + x^3 P(x^2).
Term odd_series(const Term& x, const Term& square, std::span<const double> series) {
  return multiply_add(x * square, polynomial(square, series), x);
}

/// size - n pi / 2. Near a multiple, every bit of the product counts.
Term reduced_angle(const Target& target, const Term& size, const Term& n) {
  if (target.has_fma) return subtract_multiple(size, n, size.either(half_pi_float, half_pi_double));
  return subtract_multiple(size.resized(64), n.resized(64),
                           size.either(half_pi_short_for_float, half_pi_short_for_double))
      .resized(size.type()->getScalarSizeInBits());
}

/// Each takes the sine and the cosine of an angle up to pi / 4, so two of one argument share nearly all.
/// Unlike one series up to pi / 2, this keeps cos 0 at 1 and no sine above it.
Term circular(const Call& call) {
  const Term& x = call.x();
  const Term size = abs(x);
  const Rounded quadrant(size, 2 / pi);
  const Term r = reduced_angle(call.target, size, quadrant.number());
  const Term square = r * r;
  const Term sine = odd_series(r, square, x.either(sin_float, sin_double));
  const Term cosine = multiply_add(square, polynomial(square, x.either(cos_float, cos_double)), 1);

  const unsigned sign_bit = x.type()->getScalarSizeInBits() - 1;
  const Term odd_sign = quadrant.low_bits() << sign_bit;
  const Term lower_half_sign = quadrant.low_bits() << (sign_bit - 1);
  const auto as_sine = [&] { return select(odd_sign < 0, cosine, sine); };
  const auto as_cosine = [&] { return select(odd_sign < 0, sine, cosine); };
  const auto result = [&] {
    if (call.function == Function::sin) return flip_sign(as_sine(), lower_half_sign ^ x.bits());
    if (call.function == Function::cos) return flip_sign(as_cosine(), lower_half_sign ^ odd_sign);
    return flip_sign(as_sine() / as_cosine(), odd_sign ^ x.bits());
  };
  return call.unless(size > x.either(0x1p18, 0x1p20), result());
}

/// Above 1/2, acos x = 2 asin sqrt((1 - x) / 2).
Term inverse_sine_or_cosine(const Call& call) {
  const Term& x = call.x();
  const Term size = abs(x);
  const Term is_large = size > 0.5;
  const Term square = select(is_large, multiply_add(size, -0.5, 0.5), x * x);
  const Term root = select(is_large, square.apply(llvm::Intrinsic::sqrt), size);
  const Term angle = odd_series(root, square, x.either(asin_float, asin_double));
  if (call.function == Function::asin)
    return flip_sign(select(is_large, multiply_add(angle, -2, pi / 2), angle), x.bits());
  const Term with_sign = flip_sign(angle, x.bits());
  return select(is_large, multiply_add(with_sign, 2, select(x < 0, x.like(pi), 0)), pi / 2 - with_sign);
}

/// The angle of a point in the first quadrant. Above 1/2, atan t = pi / 4 + atan((t - 1) / (t + 1)).
Term first_quadrant_angle(const Term& up, const Term& across) {
  const Term is_steep = up > across;
  const Term less = select(is_steep, across, up);
  const Term more = select(is_steep, up, across);
  const Term is_diagonal = less + less > more;
  const Term t = select(is_diagonal, less - more, less) / select(is_diagonal, less + more, more);
  const Term angle =
      odd_series(t, t * t, t.either(atan_float, atan_double)) + select(is_diagonal, t.like(pi / 4), 0);
  return select(is_steep, pi / 2 - angle, angle);
}

Term angle_of_point(const Call& call) {
  const Term& up = call.operands[0];
  const Term& across = call.operands[1];
  const Term angle = first_quadrant_angle(abs(up), abs(across));
  return call.unless(!is_positive_normal(abs(up) + abs(across)),
                     flip_sign(select(across < 0, pi - angle, angle), up.bits()));
}

}  // namespace

std::optional<Term> inline_trigonometric(const Call& call) {
  switch (call.function) {
    case Function::sin:
    case Function::cos:
      return circular(call);
    case Function::tan:
      // Without FMA, the quotient passes 4 ULP.
      return call.target.has_fma ? std::optional(circular(call)) : std::nullopt;
    case Function::asin:
    case Function::acos:
      return inverse_sine_or_cosine(call);
    case Function::atan:
      return flip_sign(first_quadrant_angle(abs(call.x()), call.x().like(1)), call.x().bits());
    case Function::atan2:
      return angle_of_point(call);
    default:
      return std::nullopt;
  }
}

}  // namespace kw::codegen::cpu::math
