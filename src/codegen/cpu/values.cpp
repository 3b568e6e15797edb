// The scalar and vector forms of values, and how they cross joins.
#include "codegen/cpu/step_emitter.hpp"

namespace kw::codegen::cpu {

using llvm::Value;
using Kind = passes::Shape::Kind;

namespace {

// A slot may lie in a frame, which is aligned to no more than a cache line.
llvm::Align slot_alignment(llvm::Type* type) {
  return llvm::Align(std::clamp<std::uint64_t>(type->getPrimitiveSizeInBits() / 8, 1, line_bytes));
}

}  // namespace

Value* StepEmitter::ramp_from(Value* first, std::int64_t stride) {
  return stride == 0 ? b_.splat(first) : b_.CreateAdd(b_.splat(first), b_.ramp(first->getType(), stride));
}

Value* StepEmitter::vector(ir::Value value) {
  const Lanes& lanes = values_[value];
  if (lanes.vector != nullptr) return lanes.vector;
  return lanes.recipe != nullptr ? compute_vector(*lanes.recipe) : ramp_from(lanes.base, shape(value).stride);
}

bool StepEmitter::is_at_hand(ir::Value value) const {
  const Lanes& lanes = values_[value];
  return lanes.base != nullptr || lanes.vector != nullptr || lanes.recipe != nullptr;
}

StepEmitter::Slots StepEmitter::slots_for(ir::Value value, const std::function<Value*(llvm::Type*)>& place) {
  const Kind kind = shape(value).kind;
  Slots slots;
  if (kind >= Kind::guarded) slots.vector = place(b_.vector_of(type_of(value)));
  if (kind != Kind::varying) slots.base = place(type_of(value));
  if (kind == Kind::guarded) slots.guard = place(b_.getInt1Ty());
  return slots;
}

void StepEmitter::write_slot(const Slots& slots, ir::Value source, bool blends) {
  if (slots.base != nullptr) b_.CreateStore(base(source), slots.base);
  if (slots.guard != nullptr) b_.CreateStore(guard(source), slots.guard);
  if (slots.vector == nullptr) return;
  Value* lanes = vector(source);
  if (blends) lanes = b_.CreateSelect(mask_, lanes, b_.CreateLoad(lanes->getType(), slots.vector));
  b_.CreateAlignedStore(lanes, slots.vector, slot_alignment(lanes->getType()));
}

void StepEmitter::read_slot(const Slots& slots, ir::Value receiver) {
  const auto read = [&](llvm::Type* type, Value* slot) {
    return slot != nullptr ? b_.CreateAlignedLoad(type, slot, slot_alignment(type)) : nullptr;
  };
  values_[receiver] = {read(type_of(receiver), slots.base), read(b_.getInt1Ty(), slots.guard),
                       read(b_.vector_of(type_of(receiver)), slots.vector)};
}

void StepEmitter::make_slots(const std::vector<ir::Value>& receivers, bool blends) {
  for (const ir::Value receiver : receivers) {
    if (is_kept_in_frame(receiver)) continue;
    const Slots& slots = slots_[receiver] =
        slots_for(receiver, [&](llvm::Type* type) { return b_.new_slot(type); });
    // Lanes that never arrive must not hold undefined values.
    if (blends && slots.vector != nullptr)
      b_.CreateStore(llvm::Constant::getNullValue(b_.vector_of(type_of(receiver))), slots.vector);
  }
}

void StepEmitter::write_slots(const std::vector<ir::Value>& receivers, const std::vector<ir::Value>& sources,
                              bool blends) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!is_kept_in_frame(receivers[i])) write_slot(slots_[receivers[i]], sources[i], blends);
  }
}

void StepEmitter::read_slots(const std::vector<ir::Value>& receivers) {
  for (const ir::Value receiver : receivers) {
    if (!is_kept_in_frame(receiver)) read_slot(slots_[receiver], receiver);
  }
}

}  // namespace kw::codegen::cpu
