// Operations without effects: once for uniform values, on the base for affine ones, and else on vectors.
#include <llvm/ADT/APSInt.h>

#include "codegen/cpu/step_emitter.hpp"
#include "codegen/cpu/vector_math.hpp"
#include "ir/traits.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::CmpInst;
using llvm::ConstantInt;
using llvm::Value;

namespace {

// Bounds the code that each use of a guarded value repeats.
constexpr unsigned max_recipe_size = 12;

/// Whether `first + reach` fits the type, as one comparison with a constant.
Value* does_not_wrap(VectorBuilder& b, Value* first, std::int64_t reach, bool is_signed) {
  const unsigned width = first->getType()->getIntegerBitWidth();
  const llvm::APSInt end =
      reach < 0 ? llvm::APSInt::getMinValue(width, !is_signed) : llvm::APSInt::getMaxValue(width, !is_signed);
  const CmpInst::Predicate within = reach < 0 ? CmpInst::ICMP_UGE : CmpInst::ICMP_ULE;
  return b.CreateICmp(is_signed ? CmpInst::getSignedPredicate(within) : within, first,
                      b.CreateSub(b.getInt(end), ConstantInt::getSigned(first->getType(), reach)));
}

bool is_difference(const ir::Op& op, const Plan& plan) {
  if (op.code != Opcode::add) return op.code == Opcode::sub;
  const ir::Op& term = *plan.definitions[op.operands[1]];
  return term.code == Opcode::constant && ir::sign_extend(term.immediate, plan.kernel.types[op.result()]) < 0;
}

}  // namespace

CmpInst::Predicate StepEmitter::predicate_of(Opcode code) {
  switch (code) {
    case Opcode::eq:
      return CmpInst::ICMP_EQ;
    case Opcode::ne:
      return CmpInst::ICMP_NE;
    case Opcode::slt:
      return CmpInst::ICMP_SLT;
    case Opcode::sle:
      return CmpInst::ICMP_SLE;
    case Opcode::ult:
      return CmpInst::ICMP_ULT;
    case Opcode::ule:
      return CmpInst::ICMP_ULE;
    case Opcode::feq:
      return CmpInst::FCMP_OEQ;
    case Opcode::fne:
      return CmpInst::FCMP_UNE;
    case Opcode::flt:
      return CmpInst::FCMP_OLT;
    default:
      return CmpInst::FCMP_OLE;
  }
}

void StepEmitter::emit_computation(const ir::Op& op) {
  const passes::Shape result = shape(op.result());
  if (op.operands.empty()) {
    values_[op.result()].base = leaf(op);
  } else if (result.is_affine()) {
    emit_affine(op);
  } else if (Value* shortcut = shortcut_for(op)) {
    values_[op.result()].vector = shortcut;
  } else {
    Lanes lazy{.recipe = &op, .recipe_size = 1};
    for (const ir::Value operand : op.operands) lazy.recipe_size += values_[operand].recipe_size;
    const bool may_be_index = plan_.kernel.types[op.result()] == ir::Type::i64 &&
                              (op.code == Opcode::add || op.code == Opcode::mul || op.code == Opcode::sext ||
                               op.code == Opcode::zext);
    values_[op.result()] =
        may_be_index && lazy.recipe_size <= max_recipe_size ? lazy : Lanes{.vector = compute_vector(op)};
  }
}

Value* StepEmitter::shortcut_for(const ir::Op& op) {
  if (ir::is_comparison(op.code)) return compare_ramp(op);
  return op.code == Opcode::trunc ? half_of_product(op) : convert_ramp(op);
}

Value* StepEmitter::leaf(const ir::Op& op) {
  llvm::Type* type = type_of(op.result());
  switch (op.code) {
    case Opcode::constant:
      return b_.CreateBitCast(b_.getIntN(type->getScalarSizeInBits(), op.immediate), type);
    case Opcode::parameter:
      return type->isIntegerTy(1) ? b_.CreateIsNotNull(in_.parameters[op.immediate])
                                  : in_.parameters[op.immediate];
    case Opcode::global_id:
      return in_.global_id[op.immediate];
    case Opcode::local_id:
      return in_.local_id[op.immediate];
    case Opcode::local_index:
      return in_.local_id[0];
    case Opcode::subgroup_lane:
      return b_.getInt64(0);
    case Opcode::group_id:
      return in_.group_id[op.immediate];
    case Opcode::global_size:
      return in_.global_size[op.immediate];
    case Opcode::group_size:
      return in_.group_size[op.immediate];
    case Opcode::group_count:
      return in_.group_count[op.immediate];
    case Opcode::length:
      return object_length(op.object);
    default:
      return b_.CreatePtrToInt(objects_[op.object], type);
  }
}

Value* StepEmitter::compute_vector(const ir::Op& op) {
  llvm::SmallVector<Value*, 3> operands;
  for (const ir::Value operand : op.operands) {
    operands.push_back(op.code == Opcode::select && operands.empty() ? narrowest(operand) : vector(operand));
  }
  return compute(op, operands);
}

Value* StepEmitter::compute(const ir::Op& op, llvm::ArrayRef<Value*> operands) {
  Value* x = operands[0];
  Value* y = operands.size() > 1 ? operands[1] : nullptr;
  const auto count = [&] { return b_.CreateAnd(y, y->getType()->getScalarSizeInBits() - 1); };
  if (ir::is_comparison(op.code)) return b_.CreateCmp(predicate_of(op.code), x, y);
  if (ir::has(op.code, ir::divides)) return divide(op, x, y);
  if (op.code == Opcode::fadd || op.code == Opcode::fsub) return add_floats(op, x, y);
  switch (op.code) {
    case Opcode::add:
      return b_.CreateAdd(x, y);
    case Opcode::sub:
      return b_.CreateSub(x, y);
    case Opcode::mul:
      return b_.CreateMul(x, y);
    case Opcode::bit_and:
      return b_.CreateAnd(x, y);
    case Opcode::bit_or:
      return b_.CreateOr(x, y);
    case Opcode::bit_xor:
      return b_.CreateXor(x, y);
    case Opcode::shl:
      return b_.CreateShl(x, count());
    case Opcode::lshr:
      return b_.CreateLShr(x, count());
    case Opcode::ashr:
      return b_.CreateAShr(x, count());
    case Opcode::popcount:
      return b_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, x);
    case Opcode::leading_zeros:
      return b_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, x, b_.getFalse());
    case Opcode::trailing_zeros:
      return b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, x, b_.getFalse());
    case Opcode::byte_swap:
      return b_.CreateUnaryIntrinsic(llvm::Intrinsic::bswap, x);
    case Opcode::fmul:
      return b_.CreateFMul(x, y);
    case Opcode::fdiv:
      return b_.CreateFDiv(x, y);
    case Opcode::fneg:
      return b_.CreateFNeg(x);
    case Opcode::select:
      return b_.CreateSelect(x, y, operands[2]);
    case Opcode::math:
      return emit_math(b_, plan_.target, static_cast<ir::MathFunction>(op.immediate), operands, mask_);
    default:
      return convert(op, x);
  }
}

// LLVM only fuses within a block, and a bounds check often lies between the product and the sum.
Value* StepEmitter::add_floats(const ir::Op& op, Value* x, Value* y) {
  const bool subtracts = op.code == Opcode::fsub;
  const auto product = [&](Value* value, unsigned side) {
    auto* multiply = llvm::dyn_cast<llvm::Instruction>(value);
    const bool may_fuse = multiply != nullptr && multiply->getOpcode() == llvm::Instruction::FMul &&
                          multiply->hasAllowContract() && plan_.use_counts[op.operands[side]] == 1;
    return may_fuse ? multiply : nullptr;
  };
  const auto signed_as_y = [&](Value* value) { return subtracts ? b_.CreateFNeg(value) : value; };
  const auto fused = [&](Value* a, Value* b, Value* c) {
    return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {x->getType()}, {a, b, c});
  };
  if (const llvm::Instruction* second = product(y, 1))
    return fused(signed_as_y(second->getOperand(0)), second->getOperand(1), x);
  if (const llvm::Instruction* first = product(x, 0))
    return fused(first->getOperand(0), first->getOperand(1), signed_as_y(y));
  return subtracts ? b_.CreateFSub(x, y) : b_.CreateFAdd(x, y);
}

Value* StepEmitter::convert(const ir::Op& op, Value* operand) {
  llvm::Type* element = type_of(op.result());
  llvm::Type* type = operand->getType()->getWithNewType(element);
  switch (op.code) {
    case Opcode::trunc:
      return b_.CreateTrunc(operand, type);
    case Opcode::zext:
      return b_.CreateZExt(operand, type);
    case Opcode::sext:
      return b_.CreateSExt(operand, type);
    case Opcode::fconvert:
      return b_.CreateFPCast(operand, type);
    case Opcode::signed_to_float:
      return b_.CreateSIToFP(operand, type);
    case Opcode::unsigned_to_float:
      return b_.CreateUIToFP(operand, type);
    case Opcode::half_to_float:
      return b_.CreateFPExt(b_.CreateBitCast(operand, type->getWithNewType(b_.getHalfTy())), type);
    case Opcode::float_to_half:
      return b_.CreateBitCast(b_.CreateFPTrunc(operand, type->getWithNewType(b_.getHalfTy())), type);
    case Opcode::bitcast:
      return b_.CreateBitCast(operand, type);
    default:
      break;
  }
  // Narrow results go through int, which every target converts directly.
  const bool is_narrow = element->getIntegerBitWidth() < 32;
  llvm::Type* wide = is_narrow ? type->getWithNewBitWidth(32) : type;
  Value* converted = is_narrow || op.code == Opcode::float_to_signed ? b_.CreateFPToSI(operand, wide)
                                                                     : b_.CreateFPToUI(operand, wide);
  return b_.CreateTrunc(b_.CreateFreeze(converted), type);
}

/// Whether a widened value is still affine. An unsigned `i - k` under `if (i >= k)` wraps in the first
/// vector, but only in inactive lanes, so there the base is counted back from the last lane.
Value* StepEmitter::guard_extension(const ir::Op& op, std::int64_t reach, Lanes& result) {
  const ir::Value narrow = op.operands[0];
  Value* first = base(narrow);
  Value* fits = does_not_wrap(b_, first, reach, op.code == Opcode::sext);
  if (op.code == Opcode::sext || reach <= 0 || VectorBuilder::is_known_true(mask_) ||
      !is_difference(*plan_.definitions[narrow], plan_))
    return fits;
  Value* last = convert(op, b_.CreateAdd(first, ConstantInt::get(first->getType(), reach)));
  result.base = b_.CreateSub(last, ConstantInt::get(last->getType(), reach));
  return b_.choose(
      fits, Odds::likely, [&] { return b_.getTrue(); },
      [&] {
        return b_.CreateNot(b_.any(b_.both(mask_, b_.CreateICmpUGE(vector(narrow), b_.splat(first)))));
      });
}

void StepEmitter::emit_affine(const ir::Op& op) {
  Lanes result{.guard = b_.getTrue(), .recipe = &op, .recipe_size = 1};
  std::vector<Value*> bases;
  for (const ir::Value operand : op.operands) {
    bases.push_back(base(operand));
    result.guard = b_.both(result.guard, guard(operand));
    result.recipe_size += values_[operand].recipe_size;
  }
  if (shape(op.result()).kind != passes::Shape::Kind::guarded) {
    values_[op.result()].base = compute(op, bases);
    return;
  }
  const bool divides = ir::has(op.code, ir::divides);
  // Lane 0 may be inactive, so a signed division of the base could overflow. The guard rules out negatives.
  Value* column = divides ? b_.CreateURem(bases[0], bases[1]) : nullptr;
  result.base = !divides ? compute(op, bases)
                         : (ir::is_remainder(op.code) ? column : b_.CreateUDiv(bases[0], bases[1]));

  const std::int64_t reach = shape(op.operands[0]).stride * (b_.lanes() - 1);
  Value* holds = b_.getTrue();
  if (op.code == Opcode::zext || op.code == Opcode::sext) {
    holds = guard_extension(op, reach, result);
  } else if (divides) {
    holds = stays_in_row(op, column, bases[1]);
  } else if (op.code == Opcode::lshr || op.code == Opcode::ashr) {
    Value* last = b_.CreateAdd(bases[0], ConstantInt::get(bases[0]->getType(), reach));
    holds = b_.CreateICmpEQ(result.base, compute(op, {last, bases[1]}));
  } else if (op.code == Opcode::bit_and) {
    holds =
        b_.CreateICmpUGE(b_.CreateSub(bases[1], result.base), ConstantInt::get(bases[0]->getType(), reach));
  }
  result.guard = b_.both(result.guard, holds);

  if (divides) {
    result.vector = b_.choose(
        result.guard, Odds::likely, [&] { return ramp_from(result.base, shape(op.result()).stride); },
        [&] { return compute_vector(op); });
  } else if (result.recipe_size > max_recipe_size) {
    result.vector = compute_vector(op);
  }
  if (result.vector != nullptr) result.recipe_size = 0;
  values_[op.result()] = result;
}

}  // namespace kw::codegen::cpu
