// Lets the math functions be written as formulas. Each operator emits an instruction.
#pragma once

#include <initializer_list>
#include <span>
#include <type_traits>

#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu::math {

/// A scalar or a vector, of floats, signed integers or flags. A literal takes the type of what it meets.
class Term {
 public:
  Term(VectorBuilder& builder, llvm::Value* value) : builder_(&builder), value_(value) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Term(Number literal) : literal_(literal) {}

  [[nodiscard]] VectorBuilder& builder() const { return *builder_; }
  [[nodiscard]] llvm::Value* value() const { return value_; }
  [[nodiscard]] llvm::Type* type() const { return value_->getType(); }
  /// `other`, in this term's type if it is a literal.
  [[nodiscard]] Term like(const Term& other) const;
  /// The first that is not a literal.
  static Term typed(std::initializer_list<Term> terms);

  [[nodiscard]] bool is_single() const { return type()->getScalarSizeInBits() == 32; }
  [[nodiscard]] int fraction_bits() const { return is_single() ? 23 : 52; }
  [[nodiscard]] int exponent_bias() const { return is_single() ? 127 : 1023; }
  /// Whichever constant or table suits this term's precision.
  [[nodiscard]] Term either(double for_float, double for_double) const {
    return like(is_single() ? for_float : for_double);
  }
  [[nodiscard]] std::span<const double> either(std::span<const double> for_float,
                                               std::span<const double> for_double) const {
    return is_single() ? for_float : for_double;
  }

  /// Reinterprets floats as integers, or back.
  [[nodiscard]] Term bits() const;
  [[nodiscard]] Term from_bits() const;
  /// Converts between float and double, or between integers.
  [[nodiscard]] Term resized(unsigned width) const;
  [[nodiscard]] Term apply(llvm::Intrinsic::ID intrinsic) const;

 private:
  VectorBuilder* builder_ = nullptr;
  llvm::Value* value_ = nullptr;
  long double literal_ = 0;  ///< Holds any 64-bit integer too.
};

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
Term operator-(const Term& a);
Term operator&(const Term& a, const Term& b);
Term operator|(const Term& a, const Term& b);
Term operator^(const Term& a, const Term& b);
Term operator<<(const Term& a, const Term& b);
/// Shifts zeros in.
Term operator>>(const Term& a, const Term& b);
Term operator!(const Term& a);
/// Comparisons with NaN are false.
Term operator<(const Term& a, const Term& b);
inline Term operator>(const Term& a, const Term& b) { return b < a; }
Term equal(const Term& a, const Term& b);

Term select(const Term& condition, const Term& if_true, const Term& if_false);
/// a * b + c, fused where the target can.
Term multiply_add(const Term& a, const Term& b, const Term& c);
/// The coefficients go from the lowest power up.
Term polynomial(const Term& x, std::span<const double> coefficients);

inline Term abs(const Term& x) { return x.apply(llvm::Intrinsic::fabs); }
/// These let a NaN in `x` through, and are one instruction on x86.
inline Term at_most(const Term& x, const Term& limit) { return select(limit < x, limit, x); }
inline Term at_least(const Term& x, const Term& limit) { return select(limit > x, limit, x); }
/// Negates `x` where the integer `signs` is negative.
Term flip_sign(const Term& x, const Term& signs);
/// False for zeros, subnormals, infinities, NaN and all below zero.
Term is_positive_normal(const Term& x);

/// a * b, rounded to the nearest integer by adding a number so large that it has no fraction.
struct Rounded {
  Rounded(const Term& a, const Term& b, int bias = 0)
      : shifter(a.either(0x1.8p23 + bias, 0x1.8p52 + bias)), sum(multiply_add(a, b, shifter)) {}

  [[nodiscard]] Term number() const { return sum - shifter; }
  /// The low bits hold the integer plus `bias`.
  [[nodiscard]] Term low_bits() const { return sum.bits(); }

  Term shifter;
  Term sum;
};

/// x - n * c, where the constant c is the sum of `parts`.
Term subtract_multiple(Term x, const Term& n, std::span<const double> parts);

}  // namespace kw::codegen::cpu::math
