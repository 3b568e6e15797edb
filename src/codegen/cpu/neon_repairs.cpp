#include "codegen/cpu/neon_repairs.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace kw::codegen::cpu {
namespace {

/// `x < 0 ? x : 0` would become fminnm, which gives -0 for -0. A freeze hides the pattern.
void keep_sign_of_zero(llvm::SelectInst& choice) {
  const auto is_zero = [](llvm::Value* value) {
    return llvm::PatternMatch::match(value, llvm::PatternMatch::m_AnyZeroFP());
  };
  const auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(choice.getCondition());
  if (comparison == nullptr || !is_zero(comparison->getOperand(1))) return;
  if (is_zero(choice.getTrueValue()) || is_zero(choice.getFalseValue()))
    choice.setCondition(llvm::IRBuilder<>(&choice).CreateFreeze(choice.getCondition()));
}

/// A vector of 64-bit integers would become floats by way of doubles, and so be rounded twice.
void round_once(llvm::CastInst& conversion) {
  auto* type = llvm::dyn_cast<llvm::FixedVectorType>(conversion.getDestTy());
  if (type == nullptr || !type->getElementType()->isFloatTy() ||
      conversion.getSrcTy()->getScalarSizeInBits() != 64) {
    return;
  }
  llvm::IRBuilder<> b(&conversion);
  llvm::Value* floats = llvm::PoisonValue::get(type);
  for (std::uint64_t lane = 0; lane < type->getNumElements(); ++lane) {
    llvm::Value* integer = b.CreateExtractElement(conversion.getOperand(0), lane);
    floats =
        b.CreateInsertElement(floats, b.CreateCast(conversion.getOpcode(), integer, b.getFloatTy()), lane);
  }
  conversion.replaceAllUsesWith(floats);
  conversion.eraseFromParent();
}

}  // namespace

void repair_for_neon(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
        keep_sign_of_zero(*choice);
      } else if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction)) {
        round_once(llvm::cast<llvm::CastInst>(instruction));
      }
    }
  }
}

}  // namespace kw::codegen::cpu
