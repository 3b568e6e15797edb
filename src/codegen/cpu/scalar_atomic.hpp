#pragma once

#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

llvm::AtomicOrdering ordering_of(MemoryOrder order, bool reads, bool writes);

constexpr bool is_integer_update(ir::AtomicKind kind) {
  return kind >= ir::AtomicKind::add && kind <= ir::AtomicKind::umax;
}

/// The operand with which an update, `add` or a later kind, changes nothing.
llvm::Constant* identity_of(ir::AtomicKind kind, llvm::Type* type);

/// The one operand that does as much as the updates of all lanes. Not for the minimum or maximum of floats.
llvm::Value* combine_lanes(VectorBuilder& b, ir::AtomicKind kind, llvm::Value* operands);

/// One lane's operation. The operands start with the address.
class ScalarAtomic {
 public:
  using Value = llvm::Value;

  ScalarAtomic(VectorBuilder& builder, ir::AtomicKind kind, MemoryOrder order, llvm::Type* type)
      : b_(builder), kind_(kind), order_(order), type_(type) {}

  /// For memory that one thread has to itself.
  Value* plain(llvm::ArrayRef<Value*> operands);
  Value* locked(llvm::ArrayRef<Value*> operands);

 private:
  Value* bits(Value* value) { return b_.CreateBitCast(value, b_.getIntNTy(type_->getScalarSizeInBits())); }
  Value* load(Value* address, llvm::AtomicOrdering ordering);
  Value* replace(Value* address, Value* expected, Value* desired);
  Value* retry(Value* address, Value* operand);
  Value* updated(Value* old, llvm::ArrayRef<Value*> values);

  VectorBuilder& b_;
  ir::AtomicKind kind_;
  MemoryOrder order_;
  llvm::Type* type_;
};

}  // namespace kw::codegen::cpu
