#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "codegen/cpu/step_emitter.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using ir::AtomicKind;
using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::Value;

namespace {

AtomicOrdering ordering_of(MemoryOrder order, bool reads, bool writes) {
  if (order == MemoryOrder::seq_cst) return AtomicOrdering::SequentiallyConsistent;
  const bool acquires = reads && (order == MemoryOrder::acquire || order == MemoryOrder::acq_rel);
  const bool releases = writes && (order == MemoryOrder::release || order == MemoryOrder::acq_rel);
  if (acquires) return releases ? AtomicOrdering::AcquireRelease : AtomicOrdering::Acquire;
  return releases ? AtomicOrdering::Release : AtomicOrdering::Monotonic;
}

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

bool is_integer_update(AtomicKind kind) { return kind >= AtomicKind::add && kind <= AtomicKind::umax; }

/// One lane's operation. The operands start with the address.
class ScalarAtomic {
 public:
  ScalarAtomic(VectorBuilder& builder, const ir::Op& op, llvm::Type* type)
      : b_(builder), kind_(static_cast<AtomicKind>(op.immediate)), order_(op.access.order), type_(type) {}

  /// For memory that one thread has to itself.
  Value* plain(llvm::ArrayRef<Value*> operands) {
    Value* old = b_.CreateLoad(type_, operands[0]);
    if (kind_ != AtomicKind::load) b_.CreateStore(updated(old, operands.drop_front()), operands[0]);
    return old;
  }

  Value* locked(llvm::ArrayRef<Value*> operands) {
    Value* address = operands[0];
    if (kind_ == AtomicKind::load) return load(address, ordering_of(order_, true, false));
    if (kind_ == AtomicKind::store) {
      b_.CreateStore(operands[1], address)->setAtomic(ordering_of(order_, false, true));
      return nullptr;
    }
    if (kind_ == AtomicKind::compare_exchange) return replace(address, operands[1], operands[2]);
    if (kind_ == AtomicKind::fmin || kind_ == AtomicKind::fmax) return retry(address, operands[1]);
    AtomicRMWInst::BinOp instruction = kind_ == AtomicKind::fadd ? AtomicRMWInst::FAdd : AtomicRMWInst::Xchg;
    if (is_integer_update(kind_))
      instruction = integer_update(kind_, type_->getIntegerBitWidth()).instruction;
    return b_.CreateAtomicRMW(instruction, address, operands[1], {}, ordering_of(order_, true, true));
  }

 private:
  Value* bits(Value* value) { return b_.CreateBitCast(value, b_.getIntNTy(type_->getScalarSizeInBits())); }

  Value* load(Value* address, AtomicOrdering ordering) {
    llvm::LoadInst* value = b_.CreateLoad(type_, address);
    value->setAtomic(ordering);
    return value;
  }

  Value* replace(Value* address, Value* expected, Value* desired) {
    Value* outcome =
        b_.CreateAtomicCmpXchg(address, bits(expected), bits(desired), {}, ordering_of(order_, true, true),
                               ordering_of(order_, true, false));
    return b_.CreateBitCast(b_.CreateExtractValue(outcome, 0), type_);
  }

  Value* retry(Value* address, Value* operand) {
    llvm::BasicBlock* again = b_.new_block("again");
    llvm::BasicBlock* done = b_.new_block("done");
    b_.CreateBr(again);
    b_.SetInsertPoint(again);
    Value* old = load(address, AtomicOrdering::Monotonic);
    b_.branch(b_.CreateICmpEQ(bits(replace(address, old, updated(old, {operand}))), bits(old)), done, again);
    b_.SetInsertPoint(done);
    return old;
  }

  Value* updated(Value* old, llvm::ArrayRef<Value*> values) {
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

  VectorBuilder& b_;
  AtomicKind kind_;
  MemoryOrder order_;
  llvm::Type* type_;
};

}  // namespace

void StepEmitter::emit_atomic(const ir::Op& op) {
  const auto kind = static_cast<AtomicKind>(op.immediate);
  const ir::Space space = plan_.kernel.objects[op.object].space;
  llvm::Type* type = b_.scalar_type(ir::accessed_type(plan_.kernel, op));
  // One thread runs a whole group, so only buffers need the processor's atomic instructions.
  const auto apply = [&](llvm::ArrayRef<Value*> operands) {
    ScalarAtomic atomic(b_, op, type);
    return space == ir::Space::buffer ? atomic.locked(operands) : atomic.plain(operands);
  };
  const bool returns_value = !op.results.empty() && plan_.use_counts[op.result()] != 0;
  if (!returns_value && is_integer_update(kind) && space != ir::Space::local &&
      shape(op.operands[0]).is_uniform()) {
    plan_.note(op, Note::atomic_combined);
    const IntegerUpdate update = integer_update(kind, type->getIntegerBitWidth());
    Value* values = b_.CreateSelect(mask_, vector(op.operands[1]), b_.splat(b_.getInt(update.identity)));
    apply({b_.at(objects_[op.object], base(op.operands[0])),
           b_.CreateUnaryIntrinsic(update.reduction, values)});
    return;
  }
  plan_.note(op, Note::lane_by_lane, space == ir::Space::buffer ? "locked" : "");
  std::vector<Value*> inputs{addresses(op)};
  for (const ir::Value operand : llvm::drop_begin(op.operands)) inputs.push_back(narrowest(operand));
  Value* results = b_.for_each_lane(
      mask_, inputs, returns_value ? llvm::Constant::getNullValue(b_.vector_of(type)) : nullptr, apply);
  if (returns_value) values_[op.result()].vector = b_.CreateFreeze(results);
}

void StepEmitter::emit_fence(const ir::Op& op) {
  if (op.access.order == MemoryOrder::relaxed || op.access.scope == MemoryScope::group) return;
  b_.CreateFence(ordering_of(op.access.order, true, true));
}

}  // namespace kw::codegen::cpu
