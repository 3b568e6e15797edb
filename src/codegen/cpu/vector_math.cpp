// A math function is inline code or, failing that, a call to a library.
#include "codegen/cpu/vector_math.hpp"

#include "codegen/cpu/vector_math_call.hpp"

namespace kw::codegen::cpu {

math::Term math::Call::unless(const Term& is_rare, const Term& usual,
                              const std::function<Term()>& rare) const {
  VectorBuilder& b = usual.builder();
  llvm::Value* lanes = b.both(mask.value(), is_rare.value());
  return {b, b.choose(
                 lanes->getType()->isVectorTy() ? b.any(lanes) : lanes, VectorBuilder::Odds::unlikely,
                 [&] { return select(is_rare, rare(), usual).value(); }, [&] { return usual.value(); })};
}

math::Term math::Call::unless(const Term& is_rare, const Term& usual) const {
  return unless(is_rare, usual, [&] { return from_library({target, function, operands, mask & is_rare}); });
}

llvm::Value* emit_math(VectorBuilder& builder, const Target& target, ir::MathFunction function,
                       llvm::ArrayRef<llvm::Value*> operands, llvm::Value* mask) {
  // Range reductions rely on the order of their operations.
  const llvm::IRBuilderBase::FastMathFlagGuard restore(builder);
  if (function != ir::MathFunction::sqrt) builder.clearFastMathFlags();
  const bool is_vector = operands[0]->getType()->isVectorTy();
  math::Call call{target, function, {}, {builder, is_vector ? mask : builder.getTrue()}};
  for (llvm::Value* operand : operands) call.operands.emplace_back(builder, operand);
  for (const auto family : {math::inline_exact, math::inline_exponential, math::inline_trigonometric}) {
    if (const std::optional<math::Term> result = family(call)) return result->value();
  }
  return math::from_library(call).value();
}

}  // namespace kw::codegen::cpu
