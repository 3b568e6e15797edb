#include "codegen/cpu/scalar_atomic.hpp"
#include "codegen/cpu/step_emitter.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using ir::AtomicKind;
using llvm::Value;

void StepEmitter::update_memory(const ir::Op& op, bool is_locked) {
  const auto kind = static_cast<AtomicKind>(op.immediate);
  const bool is_local = plan_.kernel.objects[op.object].space == ir::Space::local;
  llvm::Type* type = b_.scalar_type(ir::accessed_type(plan_.kernel, op));
  const auto apply = [&](llvm::ArrayRef<Value*> operands) {
    ScalarAtomic atomic(b_, kind, op.access.order, type);
    return is_locked ? atomic.locked(operands) : atomic.plain(operands);
  };
  const bool returns_value = !op.results.empty() && plan_.use_counts[op.result()] != 0;
  const bool only_updates = !returns_value && !is_local && kind >= AtomicKind::add;
  const bool combines =
      is_integer_update(kind) || (kind == AtomicKind::fadd && plan_.kernel.math != MathMode::strict);
  if (only_updates && combines && shape(op.operands[0]).is_uniform()) {
    plan_.note(op, Note::atomic_combined);
    Value* values = b_.CreateSelect(mask_, vector(op.operands[1]), b_.splat(identity_of(kind, type)));
    apply({b_.at(objects_[op.object], base(op.operands[0])), combine_lanes(b_, kind, values)});
    return;
  }
  plan_.note(op, Note::lane_by_lane, is_locked ? "locked" : "");
  if (only_updates && !is_locked && VectorBuilder::is_known_true(mask_)) {
    const ir::Value operand = op.operands[1];
    const VectorBuilder::ByLane values = b_.unpack(narrowest(operand), 1);
    const VectorBuilder::ByLane address = lane_addresses(op);
    for (unsigned lane = 0; lane < b_.lanes(); ++lane) apply({address(lane), values(lane)});
    return;
  }
  std::vector<Value*> inputs{addresses(op)};
  for (const ir::Value operand : llvm::drop_begin(op.operands)) inputs.push_back(narrowest(operand));
  Value* results = b_.for_each_lane(
      mask_, inputs, returns_value ? llvm::Constant::getNullValue(b_.vector_of(type)) : nullptr, apply);
  if (!returns_value) return;
  results = b_.CreateFreeze(results);
  if (shape(op.result()).is_uniform()) {
    values_[op.result()].base = b_.CreateExtractElement(results, std::uint64_t{0});
  } else {
    values_[op.result()].vector = results;
  }
}

void StepEmitter::emit_atomic(const ir::Op& op) {
  const ir::Object& object = plan_.kernel.objects[op.object];
  // One thread runs a whole group, so only what other groups see needs the processor's atomic instructions.
  const bool is_contended = object.space == ir::Space::buffer && op.access.scope != MemoryScope::group;
  if (!plan_.storage[op.object].private_copy) return update_memory(op, is_contended);
  plan_.note(op, Note::private_copy);
  const auto update = [&](bool is_locked) {
    return [this, &op, is_locked] {
      const passes::Explanation::Muted secondary(plan_.explanation, is_locked);
      update_memory(op, is_locked);
      return nullptr;
    };
  };
  b_.choose(in_.is_diverted[object.parameter], Odds::likely, update(false), update(true));
}

void StepEmitter::emit_fence(const ir::Op& op) {
  if (op.access.order == MemoryOrder::relaxed || op.access.scope == MemoryScope::group) return;
  b_.CreateFence(ordering_of(op.access.order, true, true));
}

}  // namespace kw::codegen::cpu
