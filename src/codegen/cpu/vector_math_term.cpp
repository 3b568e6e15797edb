#include "codegen/cpu/vector_math_term.hpp"

#include <algorithm>
#include <vector>

namespace kw::codegen::cpu::math {
namespace {

using Operation = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;

Term combine(const Term& a, const Term& b, Operation on_floats, Operation on_integers) {
  const Term model = Term::typed({a, b});
  return {model.builder(),
          model.builder().CreateBinOp(model.type()->isFPOrFPVectorTy() ? on_floats : on_integers,
                                      model.like(a).value(), model.like(b).value())};
}

Term combine(const Term& a, const Term& b, Operation operation) {
  return combine(a, b, operation, operation);
}

Term compare(const Term& a, const Term& b, Predicate on_floats, Predicate on_integers) {
  const Term model = Term::typed({a, b});
  return {model.builder(),
          model.builder().CreateCmp(model.type()->isFPOrFPVectorTy() ? on_floats : on_integers,
                                    model.like(a).value(), model.like(b).value())};
}

llvm::Type* floats_like(llvm::Type* type, unsigned width) {
  return type->getWithNewType(llvm_type(type->getContext(), width == 32 ? ir::Type::f32 : ir::Type::f64));
}

}  // namespace

Term Term::like(const Term& other) const {
  if (other.value_ != nullptr) return other;
  if (type()->isFPOrFPVectorTy())
    return {*builder_, llvm::ConstantFP::get(type(), static_cast<double>(other.literal_))};
  return {*builder_, llvm::ConstantInt::getSigned(type(), static_cast<std::int64_t>(other.literal_))};
}

Term Term::typed(std::initializer_list<Term> terms) {
  return *std::ranges::find_if(terms, [](const Term& term) { return term.value_ != nullptr; });
}

Term Term::bits() const {
  llvm::Type* integers = type()->getWithNewType(builder_->getIntNTy(type()->getScalarSizeInBits()));
  return {*builder_, builder_->CreateBitCast(value_, integers)};
}

Term Term::from_bits() const {
  return {*builder_, builder_->CreateBitCast(value_, floats_like(type(), type()->getScalarSizeInBits()))};
}

Term Term::resized(unsigned width) const {
  return {*builder_, type()->isFPOrFPVectorTy()
                         ? builder_->CreateFPCast(value_, floats_like(type(), width))
                         : builder_->CreateSExtOrTrunc(value_, type()->getWithNewBitWidth(width))};
}

Term Term::apply(llvm::Intrinsic::ID intrinsic) const {
  return {*builder_, builder_->CreateUnaryIntrinsic(intrinsic, value_)};
}

Term operator+(const Term& a, const Term& b) { return combine(a, b, Operation::FAdd, Operation::Add); }
Term operator-(const Term& a, const Term& b) { return combine(a, b, Operation::FSub, Operation::Sub); }
Term operator*(const Term& a, const Term& b) { return combine(a, b, Operation::FMul); }
Term operator/(const Term& a, const Term& b) { return combine(a, b, Operation::FDiv); }
Term operator-(const Term& a) { return {a.builder(), a.builder().CreateFNeg(a.value())}; }
Term operator&(const Term& a, const Term& b) { return combine(a, b, Operation::And); }
Term operator|(const Term& a, const Term& b) { return combine(a, b, Operation::Or); }
Term operator^(const Term& a, const Term& b) { return combine(a, b, Operation::Xor); }
Term operator<<(const Term& a, const Term& b) { return combine(a, b, Operation::Shl); }
Term operator>>(const Term& a, const Term& b) { return combine(a, b, Operation::LShr); }
Term operator!(const Term& a) { return {a.builder(), a.builder().CreateNot(a.value())}; }
Term operator<(const Term& a, const Term& b) {
  return compare(a, b, Predicate::FCMP_OLT, Predicate::ICMP_SLT);
}
Term equal(const Term& a, const Term& b) { return compare(a, b, Predicate::FCMP_OEQ, Predicate::ICMP_EQ); }

Term select(const Term& condition, const Term& if_true, const Term& if_false) {
  const Term model = Term::typed({if_true, if_false});
  return {model.builder(), model.builder().CreateSelect(condition.value(), model.like(if_true).value(),
                                                        model.like(if_false).value())};
}

Term multiply_add(const Term& a, const Term& b, const Term& c) {
  const Term model = Term::typed({a, b, c});
  return {model.builder(), model.builder().CreateIntrinsic(
                               llvm::Intrinsic::fmuladd, {model.type()},
                               {model.like(a).value(), model.like(b).value(), model.like(c).value()})};
}

// Estrin's scheme. Horner's has a multiplication or two fewer, but its chain is what kernels would wait for.
Term polynomial(const Term& x, std::span<const double> coefficients) {
  std::vector<Term> terms(coefficients.begin(), coefficients.end());
  for (Term power = x; terms.size() > 1; power = power * power) {
    std::vector<Term> pairs;
    for (std::size_t i = 0; i < terms.size(); i += 2)
      pairs.push_back(i + 1 < terms.size() ? multiply_add(terms[i + 1], power, terms[i]) : terms[i]);
    terms = std::move(pairs);
  }
  return terms[0];
}

Term flip_sign(const Term& x, const Term& signs) {
  return (x.bits() ^ (signs & x.like(-0.0).bits())).from_bits();
}

Term is_positive_normal(const Term& x) {
  // Adding one to the exponent makes infinities and NaN negative, and leaves subnormals the smallest.
  const std::int64_t one = std::int64_t{1} << x.fraction_bits();
  return x.bits() + one > 2 * one - 1;
}

Term subtract_multiple(Term x, const Term& n, std::span<const double> parts) {
  for (const double part : parts) x = multiply_add(n, -part, x);
  return x;
}

}  // namespace kw::codegen::cpu::math
