#include "codegen/cpu/scalar_atomic.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace kw::codegen::cpu {

using ir::AtomicKind;
using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::Value;

namespace {

struct IntegerUpdate {
  AtomicRMWInst::BinOp instruction;
  llvm::Intrinsic::ID reduction;
  llvm::APInt identity;
};

IntegerUpdate integer_update(AtomicKind kind, unsigned bits) {
  namespace id = llvm::Intrinsic;
  using llvm::APInt;
  switch (kind) {
    case AtomicKind::add:
      return {AtomicRMWInst::Add, id::vector_reduce_add, APInt::getZero(bits)};
    case AtomicKind::bit_and:
      return {AtomicRMWInst::And, id::vector_reduce_and, APInt::getAllOnes(bits)};
    case AtomicKind::bit_or:
      return {AtomicRMWInst::Or, id::vector_reduce_or, APInt::getZero(bits)};
    case AtomicKind::bit_xor:
      return {AtomicRMWInst::Xor, id::vector_reduce_xor, APInt::getZero(bits)};
    case AtomicKind::smin:
      return {AtomicRMWInst::Min, id::vector_reduce_smin, APInt::getSignedMaxValue(bits)};
    case AtomicKind::smax:
      return {AtomicRMWInst::Max, id::vector_reduce_smax, APInt::getSignedMinValue(bits)};
    case AtomicKind::umin:
      return {AtomicRMWInst::UMin, id::vector_reduce_umin, APInt::getAllOnes(bits)};
    default:
      return {AtomicRMWInst::UMax, id::vector_reduce_umax, APInt::getZero(bits)};
  }
}

}  // namespace

AtomicOrdering ordering_of(MemoryOrder order, bool reads, bool writes) {
  if (order == MemoryOrder::seq_cst) return AtomicOrdering::SequentiallyConsistent;
  const bool acquires = reads && (order == MemoryOrder::acquire || order == MemoryOrder::acq_rel);
  const bool releases = writes && (order == MemoryOrder::release || order == MemoryOrder::acq_rel);
  if (acquires) return releases ? AtomicOrdering::AcquireRelease : AtomicOrdering::Acquire;
  return releases ? AtomicOrdering::Release : AtomicOrdering::Monotonic;
}

llvm::Constant* identity_of(AtomicKind kind, llvm::Type* type) {
  if (kind == AtomicKind::fadd) return llvm::ConstantFP::getNegativeZero(type);
  if (!is_integer_update(kind)) return llvm::ConstantFP::getInfinity(type, kind == AtomicKind::fmax);
  return llvm::ConstantInt::get(type, integer_update(kind, type->getIntegerBitWidth()).identity);
}

Value* combine_lanes(VectorBuilder& b, AtomicKind kind, Value* operands) {
  llvm::Type* type = operands->getType()->getScalarType();
  if (is_integer_update(kind))
    return b.CreateUnaryIntrinsic(integer_update(kind, type->getIntegerBitWidth()).reduction, operands);
  llvm::CallInst* sum = b.CreateFAddReduce(identity_of(kind, type), operands);
  sum->setHasAllowReassoc(true);
  return sum;
}

Value* ScalarAtomic::plain(llvm::ArrayRef<Value*> operands) {
  Value* old = b_.CreateLoad(type_, operands[0]);
  if (kind_ != AtomicKind::load) b_.CreateStore(updated(old, operands.drop_front()), operands[0]);
  return old;
}

Value* ScalarAtomic::locked(llvm::ArrayRef<Value*> operands) {
  Value* address = operands[0];
  if (kind_ == AtomicKind::load) return load(address, ordering_of(order_, true, false));
  if (kind_ == AtomicKind::store) {
    b_.CreateStore(operands[1], address)->setAtomic(ordering_of(order_, false, true));
    return nullptr;
  }
  if (kind_ == AtomicKind::compare_exchange) return replace(address, operands[1], operands[2]);
  if (kind_ == AtomicKind::fmin || kind_ == AtomicKind::fmax) return retry(address, operands[1]);
  AtomicRMWInst::BinOp instruction = kind_ == AtomicKind::fadd ? AtomicRMWInst::FAdd : AtomicRMWInst::Xchg;
  if (is_integer_update(kind_)) instruction = integer_update(kind_, type_->getIntegerBitWidth()).instruction;
  return b_.CreateAtomicRMW(instruction, address, operands[1], {}, ordering_of(order_, true, true));
}

Value* ScalarAtomic::load(Value* address, AtomicOrdering ordering) {
  llvm::LoadInst* value = b_.CreateLoad(type_, address);
  value->setAtomic(ordering);
  return value;
}

Value* ScalarAtomic::replace(Value* address, Value* expected, Value* desired) {
  Value* outcome = b_.CreateAtomicCmpXchg(address, bits(expected), bits(desired), {},
                                          ordering_of(order_, true, true), ordering_of(order_, true, false));
  return b_.CreateBitCast(b_.CreateExtractValue(outcome, 0), type_);
}

Value* ScalarAtomic::retry(Value* address, Value* operand) {
  llvm::BasicBlock* again = b_.new_block("again");
  llvm::BasicBlock* done = b_.new_block("done");
  b_.CreateBr(again);
  b_.SetInsertPoint(again);
  Value* old = load(address, AtomicOrdering::Monotonic);
  b_.branch(b_.CreateICmpEQ(bits(replace(address, old, updated(old, {operand}))), bits(old)), done, again);
  b_.SetInsertPoint(done);
  return old;
}

Value* ScalarAtomic::updated(Value* old, llvm::ArrayRef<Value*> values) {
  Value* value = values[0];
  switch (kind_) {
    case AtomicKind::compare_exchange:
      return b_.CreateSelect(b_.CreateICmpEQ(bits(old), bits(value)), values[1], old);
    case AtomicKind::fadd:
      return b_.CreateFAdd(old, value);
    case AtomicKind::fmin:
      return b_.CreateSelect(b_.CreateFCmpOLT(value, old), value, old);
    case AtomicKind::fmax:
      return b_.CreateSelect(b_.CreateFCmpOLT(old, value), value, old);
    default:
      if (!is_integer_update(kind_)) return value;
      return llvm::buildAtomicRMWValue(integer_update(kind_, type_->getIntegerBitWidth()).instruction, b_,
                                       old, value);
  }
}

}  // namespace kw::codegen::cpu
