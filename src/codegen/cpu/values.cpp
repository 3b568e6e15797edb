// The scalar and vector forms of values, and how they cross joins.
#include "codegen/cpu/step_emitter.hpp"

namespace kw::codegen::cpu {

using llvm::Value;
using Kind = passes::Shape::Kind;

Value* StepEmitter::ramp_from(Value* first, std::int64_t stride) {
  return stride == 0 ? b_.splat(first) : b_.CreateAdd(b_.splat(first), b_.ramp(first->getType(), stride));
}

Value* StepEmitter::vector(ir::Value value) {
  const Lanes& lanes = values_[value];
  if (lanes.vector != nullptr) return lanes.vector;
  return lanes.recipe != nullptr ? compute_vector(*lanes.recipe) : ramp_from(lanes.base, shape(value).stride);
}

void StepEmitter::make_slots(const std::vector<ir::Value>& receivers, bool blends) {
  for (const ir::Value receiver : receivers) {
    const Kind kind = shape(receiver).kind;
    Slots& slots = slots_[receiver];
    if (kind != Kind::varying) slots.base = b_.new_slot(type_of(receiver));
    if (kind == Kind::guarded) slots.guard = b_.new_slot(b_.getInt1Ty());
    if (kind >= Kind::guarded) slots.vector = b_.new_slot(b_.vector_of(type_of(receiver)));
    // Lanes that never arrive must not hold undefined values.
    if (blends && slots.vector != nullptr)
      b_.CreateStore(llvm::Constant::getNullValue(slots.vector->getAllocatedType()), slots.vector);
  }
}

void StepEmitter::write_slots(const std::vector<ir::Value>& receivers, const std::vector<ir::Value>& sources,
                              bool blends) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Slots& slots = slots_[receivers[i]];
    if (slots.base != nullptr) b_.CreateStore(base(sources[i]), slots.base);
    if (slots.guard != nullptr) b_.CreateStore(guard(sources[i]), slots.guard);
    if (slots.vector == nullptr) continue;
    Value* lanes = vector(sources[i]);
    b_.CreateStore(blends ? b_.CreateSelect(mask_, lanes, b_.read(slots.vector)) : lanes, slots.vector);
  }
}

void StepEmitter::read_slots(const std::vector<ir::Value>& receivers) {
  const auto read = [&](llvm::AllocaInst* slot) { return slot != nullptr ? b_.read(slot) : nullptr; };
  for (const ir::Value receiver : receivers) {
    const Slots& slots = slots_[receiver];
    values_[receiver] = {read(slots.base), read(slots.guard), read(slots.vector)};
  }
}

}  // namespace kw::codegen::cpu
