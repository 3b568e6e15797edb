// The functions that need no series.
#include "codegen/cpu/vector_math_call.hpp"

namespace kw::codegen::cpu::math {
namespace {

Term instruction(llvm::Intrinsic::ID intrinsic, const Call& call) {
  VectorBuilder& b = call.x().builder();
  return {b, b.CreateIntrinsic(intrinsic, {call.x().type()}, call.values())};
}

/// A double holds the product. An inexact sum is made odd, so that rounding it again does no harm.
Term float_fma_in_doubles(const Call& call) {
  const Term product = call.x().resized(64) * call.y().resized(64);
  const Term addend = call.operands[2].resized(64);
  const Term sum = product + addend;
  const Term taken = sum - product;
  const Term lost = (product - (sum - taken)) + (addend - taken);
  const Term towards_zero = sum.bits() - ((sum.bits() ^ lost.bits()) >> 63);
  return select(abs(lost) > 0, (towards_zero | 1).from_bits(), sum).resized(32);
}

/// While the quotient is a small integer, it is at most one too large, and what it leaves is representable.
Term truncated_remainder(const Call& call) {
  const Term dividend = abs(call.x());
  const Term divisor = abs(call.y());
  const Term quotient = (dividend / divisor).apply(llvm::Intrinsic::trunc);
  const unsigned width = call.target.has_fma ? dividend.type()->getScalarSizeInBits() : 64;
  const Term left = multiply_add(-quotient.resized(width), divisor.resized(width), dividend.resized(width))
                        .resized(dividend.type()->getScalarSizeInBits());
  const Term is_usual = (quotient < dividend.either(0x1p23, 0x1p52)) & (divisor < infinity);
  return call.unless(!is_usual, flip_sign(select(left < 0, left + divisor, left), call.x().bits()));
}

/// The C library gives a zero of the wrong sign for some subnormal divisors.
Term nearest_remainder(const Call& call) {
  const Term left = from_library(call);
  return select(equal(left, 0), flip_sign(left.like(0), call.x().bits()), left);
}

Term times_power_of_two(const Call& call) {
  const Term& x = call.x();
  const Term field = call.y().resized(x.type()->getScalarSizeInBits()) + x.exponent_bias();
  return call.unless((call.y() < 1 - x.exponent_bias()) | (call.y() > x.exponent_bias()),
                     x * (field << x.fraction_bits()).from_bits());
}

Term binary_exponent(const Call& call) {
  const Term size = abs(call.x());
  const Term exponent = (size.bits() >> size.fraction_bits()).resized(32) - size.exponent_bias();
  VectorBuilder& b = size.builder();
  return call.unless(!is_positive_normal(size), call.function == Function::ilogb
                                                    ? exponent
                                                    : Term(b, b.CreateSIToFP(exponent.value(), size.type())));
}

/// The sum of the squares serves unless it overflows or loses bits to underflow.
Term hypotenuse(const Call& call) {
  const Term sum = multiply_add(call.x(), call.x(), call.y() * call.y());
  const Term is_origin = equal(abs(call.x()) + abs(call.y()), 0);
  const Term is_usual = (sum < infinity) & ((sum > sum.either(0x1p-100, 0x1p-960)) | is_origin);
  return call.unless(!is_usual, sum.apply(llvm::Intrinsic::sqrt));
}

}  // namespace

std::optional<Term> inline_exact(const Call& call) {
  namespace id = llvm::Intrinsic;
  const bool is_single = call.x().is_single();
  switch (call.function) {
    case Function::fabs:
      return instruction(id::fabs, call);
    case Function::floor:
      return instruction(id::floor, call);
    case Function::ceil:
      return instruction(id::ceil, call);
    case Function::trunc:
      return instruction(id::trunc, call);
    case Function::round:
      return instruction(id::round, call);
    case Function::rint:
      return instruction(id::nearbyint, call);
    case Function::sqrt:
      return instruction(id::sqrt, call);
    case Function::copysign:
      return instruction(id::copysign, call);
    case Function::fmin:
      return instruction(id::minnum, call);
    case Function::fmax:
      return instruction(id::maxnum, call);
    case Function::fma:
      return is_single && !call.target.has_fma ? float_fma_in_doubles(call) : instruction(id::fma, call);
    case Function::fmod:
      return is_single || call.target.has_fma ? std::optional(truncated_remainder(call)) : std::nullopt;
    case Function::remainder:
      return nearest_remainder(call);
    case Function::hypot:
      return hypotenuse(call);
    case Function::ldexp:
      return times_power_of_two(call);
    case Function::ilogb:
    case Function::logb:
      return binary_exponent(call);
    default:
      return std::nullopt;
  }
}

}  // namespace kw::codegen::cpu::math
