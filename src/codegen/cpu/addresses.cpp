// Where objects lie, and where in them each lane accesses.
#include <llvm/IR/Module.h>

#include "codegen/cpu/step_emitter.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;

void StepEmitter::locate_objects() {
  sink_ = b_.new_slot(b_.getInt64Ty());
  b_.CreateStore(b_.getInt64(0), sink_);
  llvm::Module& module = *b_.function().getParent();
  for (const ir::Object& object : plan_.kernel.objects) {
    const Storage& storage = plan_.storage[objects_.size()];
    if (storage.home == Storage::Home::stack) {
      llvm::AllocaInst* slot = b_.new_slot(llvm::ArrayType::get(b_.getInt8Ty(), object.size * b_.lanes()));
      slot->setAlignment(llvm::Align(plan_.target.register_bytes));
      objects_.push_back(slot);
    } else if (storage.home != Storage::Home::elsewhere) {
      objects_.push_back(
          b_.at(storage.home == Storage::Home::frame ? in_.frame : in_.scratch, storage.offset));
    } else if (object.space == ir::Space::constant) {
      llvm::GlobalVariable* table = b_.CreateGlobalString(object.bytes, "table", 0, &module, false);
      table->setAlignment(llvm::Align(object.alignment));
      objects_.push_back(table);
    } else {
      objects_.push_back(object.space == ir::Space::dynamic_shared ? in_.dynamic_shared
                                                                   : in_.parameters[object.parameter]);
    }
  }
}

Value* StepEmitter::object_length(ir::ObjectId id) {
  const ir::Object& object = plan_.kernel.objects[id];
  if (object.size != 0) return b_.getInt64(object.size / object.element_size);
  return object.space == ir::Space::dynamic_shared ? in_.dynamic_shared_bytes : in_.lengths[object.parameter];
}

Value* StepEmitter::Indexing::extended(VectorBuilder& b, Value* narrow) const {
  return b.CreateIntCast(narrow, narrow->getType()->getWithNewBitWidth(64), is_signed);
}

StepEmitter::Indexing StepEmitter::indexing_of(const ir::Op& op) {
  constexpr std::uint64_t max_scale = std::uint64_t{1} << 20U;
  Indexing at{.start = objects_[op.object], .index = op.operands[0]};
  std::uint64_t scale = 1;
  for (;;) {
    const ir::Op& made = *plan_.definitions[at.index];
    const bool is_traceable = std::ranges::all_of(made.operands, [&](ir::Value v) { return is_at_hand(v); });
    if (!is_traceable || shape(at.index).is_uniform()) break;
    if (made.code == Opcode::sext || made.code == Opcode::zext) {
      if (plan_.kernel.types[made.operands[0]] == ir::Type::boolean) break;
      at.index = made.operands[0];
      at.is_signed = made.code == Opcode::sext;
      break;
    }
    if (made.code != Opcode::add && made.code != Opcode::mul) break;
    const std::size_t side = shape(made.operands[0]).is_uniform() ? 0 : 1;
    const ir::Op& other = *plan_.definitions[made.operands[side]];
    if (made.code == Opcode::add && shape(made.operands[side]).is_uniform()) {
      at.start = b_.at(at.start, b_.CreateMul(base(made.operands[side]), b_.getInt64(scale)));
    } else if (made.code == Opcode::mul && other.code == Opcode::constant &&
               other.immediate - 1 < max_scale / scale) {
      scale *= other.immediate;
    } else {
      break;
    }
    at.index = made.operands[1 - side];
  }
  at.element = llvm::ArrayType::get(b_.getInt8Ty(), scale);
  return at;
}

VectorBuilder::ByLane StepEmitter::lane_addresses(const ir::Op& op) {
  const Indexing at = indexing_of(op);
  const bool is_full = VectorBuilder::is_known_true(mask_);
  const auto is_exact = [&](ir::Value value) {
    return is_at_hand(value) && shape(value).kind == passes::Shape::Kind::exact;
  };
  const auto lane_of = [this](ir::Value value, std::uint64_t lane) {
    return b_.CreateAdd(base(value), llvm::ConstantInt::get(type_of(value), lane * shape(value).stride));
  };
  const ir::Op& made = *plan_.definitions[at.index];
  VectorBuilder::ByLane index;
  if (is_full && is_exact(at.index)) {
    index = [=](unsigned lane) { return lane_of(at.index, lane); };
  } else if (is_full && made.code == Opcode::mul && std::ranges::all_of(made.operands, is_exact)) {
    // Rows whose length is only known at run time.
    index = [this, lane_of, &made](unsigned lane) {
      return b_.CreateMul(lane_of(made.operands[0], lane), lane_of(made.operands[1], lane));
    };
  } else {
    Value* lanes = vector(at.index);
    if (is_full && values_[at.index].vector == lanes)
      lanes = values_[at.index].vector = b_.load_in_words(lanes);
    if (!is_full) lanes = b_.CreateSelect(mask_, lanes, b_.splat(b_.pick(lanes, b_.first_lane(mask_))));
    index = b_.unpack(lanes);
  }
  return [this, at, index](unsigned lane) {
    return b_.CreateGEP(at.element, at.start, at.extended(b_, index(lane)));
  };
}

Value* StepEmitter::scalar_address(const ir::Op& op) {
  const ir::Op& sum = *plan_.definitions[op.operands[0]];
  // Otherwise the offset of each member is computed ahead of the loop, and then takes a register.
  if (plan_.updates_records && sum.code == Opcode::add &&
      std::ranges::all_of(sum.operands, [&](ir::Value v) { return is_at_hand(v); })) {
    return b_.at(b_.at(objects_[op.object], base(sum.operands[0])), base(sum.operands[1]));
  }
  return b_.at(objects_[op.object], base(op.operands[0]));
}

Value* StepEmitter::addresses(const ir::Op& op) {
  const ir::Object& object = plan_.kernel.objects[op.object];
  if (object.space != ir::Space::local) {
    const Indexing at = indexing_of(op);
    return b_.CreateGEP(at.element, at.start, at.extended(b_, vector(at.index)));
  }
  Value* offsets = vector(op.operands[0]);
  if (plan_.storage[op.object].is_interleaved) {
    const unsigned size = ir::byte_size(ir::accessed_type(plan_.kernel, op));
    offsets = b_.CreateAdd(b_.CreateMul(offsets, b_.splat(b_.getInt64(b_.lanes()))),
                           b_.ramp(b_.getInt64Ty(), size));
  } else {
    offsets = b_.CreateAdd(offsets, b_.ramp(b_.getInt64Ty(), static_cast<std::int64_t>(object.size)));
  }
  return b_.at(objects_[op.object], offsets);
}

Value* StepEmitter::safe_addresses(const ir::Op& op) {
  if (plan_.target.has_mask_registers || VectorBuilder::is_known_true(mask_)) return addresses(op);
  return b_.CreateSelect(mask_, addresses(op), b_.splat(sink_));
}

Value* StepEmitter::lies_within(const ir::Op& op, Value* offset, std::uint64_t bytes) {
  Value* size =
      b_.CreateMul(object_length(op.object), b_.getInt64(plan_.kernel.objects[op.object].element_size));
  return b_.CreateICmpULT(offset,
                          b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, size, b_.getInt64(bytes - 1)));
}

}  // namespace kw::codegen::cpu
