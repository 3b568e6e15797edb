// Integer division, which no vector unit has.
#include "codegen/cpu/step_emitter.hpp"
#include "ir/traits.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::ConstantInt;
using llvm::Value;

namespace {

bool is_signed_division(Opcode code) { return code == Opcode::sdiv || code == Opcode::srem; }

}  // namespace

Value* StepEmitter::divide(const ir::Op& op, Value* dividend, Value* divisor) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(divisor);
  llvm::Type* type = dividend->getType();
  if (!type->isVectorTy() || type->getScalarSizeInBits() < 64 || b_.lanes() == 1 ||
      (constant != nullptr && constant->getSplatValue() != nullptr &&
       constant->getUniqueInteger().isPowerOf2())) {
    return divide_in_type(op, dividend, divisor);
  }
  // Most 64-bit operands are positions and sizes, and small.
  plan_.explanation.note(op.location, Note::division_narrowed);
  Value* is_large = b_.CreateIsNotNull(b_.CreateLShr(b_.CreateOr(dividend, divisor), 31));
  const VectorBuilder::Emit narrowly = [&] {
    llvm::Type* narrow = b_.vector_of(b_.getInt32Ty());
    const ir::Op in_int{.code = ir::is_remainder(op.code) ? Opcode::srem : Opcode::sdiv};
    return b_.CreateZExt(
        divide_in_type(in_int, b_.CreateTrunc(dividend, narrow), b_.CreateTrunc(divisor, narrow)), type);
  };
  return b_.choose(b_.CreateNot(b_.any(b_.both(mask_, is_large))), Odds::likely, narrowly,
                   [&] { return divide_in_type(op, dividend, divisor); });
}

Value* StepEmitter::divide_in_type(const ir::Op& op, Value* dividend, Value* divisor) {
  const bool is_signed = is_signed_division(op.code);
  llvm::Type* type = dividend->getType();
  if (type->isVectorTy() && !llvm::isa<llvm::Constant>(divisor)) {
    if (type->getScalarSizeInBits() <= 32 && b_.lanes() > 1) {
      // No target divides integer vectors, but a double holds this quotient closely enough to truncate.
      const llvm::IRBuilderBase::FastMathFlagGuard restore(b_);
      b_.clearFastMathFlags();
      llvm::Type* doubles = b_.vector_of(b_.getDoubleTy());
      const auto widen = [&](Value* v) {
        return is_signed ? b_.CreateSIToFP(v, doubles) : b_.CreateUIToFP(v, doubles);
      };
      Value* ratio = b_.CreateFDiv(widen(dividend), widen(divisor));
      Value* quotient =
          b_.CreateFreeze(is_signed ? b_.CreateFPToSI(ratio, type) : b_.CreateFPToUI(ratio, type));
      return ir::is_remainder(op.code) ? b_.CreateSub(dividend, b_.CreateMul(quotient, divisor)) : quotient;
    }
    divisor = b_.CreateSelect(mask_, divisor, ConstantInt::get(type, 1));
  } else if (type->isVectorTy() && is_signed && VectorBuilder::is_known_true(divisor)) {
    // An inactive lane may hold the one value that -1 does not divide.
    return ir::is_remainder(op.code) ? ConstantInt::get(type, 0) : b_.CreateNeg(dividend);
  }
  if (ir::is_remainder(op.code))
    return is_signed ? b_.CreateSRem(dividend, divisor) : b_.CreateURem(dividend, divisor);
  return is_signed ? b_.CreateSDiv(dividend, divisor) : b_.CreateUDiv(dividend, divisor);
}

/// Whether all lanes of the operation's first operand fall in one row, given the column of lane 0.
Value* StepEmitter::stays_in_row(const ir::Op& op, Value* column, Value* row_length) {
  Value* first = base(op.operands[0]);
  Value* reach = ConstantInt::get(first->getType(), shape(op.operands[0]).stride * (b_.lanes() - 1));
  Value* last = b_.CreateAdd(first, reach);
  Value* fits = b_.CreateICmpUGT(b_.CreateSub(row_length, column), reach);
  if (!is_signed_division(op.code)) return b_.CreateAnd(fits, b_.CreateICmpUGE(last, first));
  return b_.CreateAnd(fits, b_.CreateIsNotNeg(b_.CreateOr({first, last, row_length})));
}

}  // namespace kw::codegen::cpu
