// Loads and stores. Affine addresses get whole-vector accesses, with a loop over the lanes for when a guard
// fails.
#include <cstdlib>
#include <numeric>

#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/step_emitter.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using llvm::Value;

namespace {

// Up to this many elements apart, one wide load and a shuffle beat a load for each lane.
constexpr std::int64_t max_shuffled_stride = 4;

}  // namespace

bool StepEmitter::has_masked_access(unsigned size) const {
  return plan_.target.narrowest_masked_access != 0 && size >= plan_.target.narrowest_masked_access;
}

Value* StepEmitter::load_scalar(const ir::Op& op, Value* address) {
  llvm::LoadInst* load =
      b_.CreateAlignedLoad(type_of(op.result()), address, any_alignment, op.access.is_volatile);
  if (plan_.kernel.objects[op.object].space == ir::Space::argument) {
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
  }
  tell_locals_apart(op, load);
  return load;
}

/// A group with barriers reads in a burst, and until the next one the processor's own prefetching stands
/// still.
void StepEmitter::prefetch_for_later_group(const ir::Op& load, Value* address) {
  constexpr std::uint64_t groups_ahead = 2;
  if (!plan_.stretches || plan_.kernel.objects[load.object].space != ir::Space::buffer || is_in_loop())
    return;
  plan_.note(load, Note::prefetched);
  const std::uint64_t size = ir::byte_size(plan_.kernel.types[load.result()]);
  prefetch(b_.at(address, b_.CreateMul(in_.extent[0], b_.getInt64(groups_ahead * size))));
}

void StepEmitter::prefetch(Value* address) {
  // For reading, into every level of the data cache.
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                     {address, b_.getInt32(0), b_.getInt32(3), b_.getInt32(1)});
}

Value* StepEmitter::load_affine(const ir::Op& op) {
  const ir::Value offset = op.operands[0];
  llvm::VectorType* type = b_.vector_of(type_of(op.result()));
  const std::int64_t size = ir::byte_size(plan_.kernel.types[op.result()]);
  const std::int64_t stride = shape(offset).stride;
  const std::int64_t lanes = b_.lanes();
  Value* first = b_.at(objects_[op.object], base(offset));
  if (!VectorBuilder::is_known_true(guard(offset))) plan_.note(op, Note::guarded);
  const auto unless_slow = [&](Value* condition, const VectorBuilder::Emit& fast) {
    return b_.choose(b_.both(guard(offset), condition), Odds::likely, fast, [&] {
      return b_.for_each_lane(mask_, {addresses(op)}, llvm::Constant::getNullValue(type),
                              [&](llvm::ArrayRef<Value*> lane) { return load_scalar(op, lane[0]); });
    });
  };

  if (stride == 0) {
    plan_.note(op, Note::uniform);
    return unless_slow(b_.getTrue(), [&] { return b_.splat(load_scalar(op, first)); });
  }
  if (stride == size && VectorBuilder::is_known_true(mask_)) {
    plan_.note(op, Note::contiguous);
    prefetch_for_later_group(op, first);
    return unless_slow(b_.getTrue(), [&] { return b_.CreateAlignedLoad(type, first, any_alignment); });
  }
  if (const unsigned count = b_.known_first_lanes(mask_); stride == size && count != 0) {
    return unless_slow(b_.getTrue(), [&] {
      llvm::Type* part = llvm::FixedVectorType::get(type->getElementType(), count);
      std::vector<int> picks(lanes, static_cast<int>(count));
      std::iota(picks.begin(), picks.begin() + count, 0);
      return b_.CreateShuffleVector(b_.CreateAlignedLoad(part, first, any_alignment),
                                    llvm::Constant::getNullValue(part), picks);
    });
  }
  if (stride == size && has_masked_access(size)) {
    plan_.note(op, Note::contiguous, "masked");
    return unless_slow(b_.getTrue(), [&] {
      return b_.CreateMaskedLoad(type, first, any_alignment, mask_, llvm::Constant::getNullValue(type));
    });
  }
  if (stride % size == 0 && stride >= -max_shuffled_stride * size && stride <= max_shuffled_stride * size) {
    // This also reads between the lanes and under inactive ones, which cannot fault inside the object.
    const std::int64_t step = stride / size;
    plan_.note(op, step == 1 ? Note::contiguous : Note::strided,
               step == 1 ? "" : fmt::format("{} bytes apart, a wide load and a shuffle", stride));
    const std::int64_t first_element = step < 0 ? -step * (lanes - 1) : 0;
    const std::int64_t count = std::abs(step) * lanes;
    Value* start = b_.CreateSub(base(offset), b_.getInt64(first_element * size));
    return unless_slow(lies_within(op, start, count * size), [&] {
      std::vector<int> picks(lanes);
      for (int lane = 0; lane < lanes; ++lane) picks[lane] = static_cast<int>(first_element + lane * step);
      llvm::Type* wide = llvm::FixedVectorType::get(type->getElementType(), count);
      return b_.CreateShuffleVector(
          b_.CreateAlignedLoad(wide, b_.at(objects_[op.object], start), any_alignment), picks);
    });
  }
  plan_.note(op, Note::strided, fmt::format("{} bytes apart, a load for each lane", stride));
  return unless_slow(b_.all(mask_), [&] {
    Value* gathered = llvm::PoisonValue::get(type);
    for (std::uint64_t lane = 0; lane < b_.lanes(); ++lane)
      gathered = b_.CreateInsertElement(gathered, load_scalar(op, b_.at(first, lane * stride)), lane);
    return gathered;
  });
}

void StepEmitter::emit_load(const ir::Op& op) {
  const ir::Value offset = op.operands[0];
  Lanes& result = values_[op.result()];
  // A local may never have been written, so what it gives is frozen.
  const bool is_local = plan_.kernel.objects[op.object].space == ir::Space::local;
  if (shape(op.result()).is_uniform()) {
    plan_.note(op, b_.lanes() == 1 ? Note::scalar : Note::uniform);
    result.base = load_scalar(op, scalar_address(op));
    if (is_local && !plan_.is_only_copied[op.result()]) result.base = b_.CreateFreeze(result.base);
    return;
  }
  if (const Bundle* bundle = plan_.bundle_of(op)) {
    if (bundle->leader == &op) load_bundle(*bundle);
    return;
  }
  llvm::Type* type = b_.vector_of(type_of(op.result()));
  Value* zeros = llvm::Constant::getNullValue(type);
  if (op.access.is_volatile) {
    plan_.note(op, Note::lane_by_lane, "volatile");
    result.vector = b_.for_each_lane(mask_, {addresses(op)}, zeros,
                                     [&](llvm::ArrayRef<Value*> lane) { return load_scalar(op, lane[0]); });
  } else if (plan_.storage[op.object].is_interleaved && shape(offset).is_uniform()) {
    plan_.note(op, Note::contiguous);
    result.vector = b_.CreateAlignedLoad(type, interleaved_address(op), any_alignment);
  } else if (!is_local && shape(offset).is_affine()) {
    result.vector = load_affine(op);
  } else if (!is_local && !plan_.target.has_mask_registers) {
    plan_.note(op, Note::gather);
    result.vector = llvm::PoisonValue::get(type);
    const VectorBuilder::ByLane address = lane_addresses(op);
    for (unsigned lane = 0; lane < b_.lanes(); ++lane)
      result.vector = b_.CreateInsertElement(result.vector, load_scalar(op, address(lane)), lane);
  } else {
    plan_.note(op, Note::gather);
    result.vector = b_.CreateMaskedGather(type, safe_addresses(op), any_alignment,
                                          plan_.target.has_mask_registers ? mask_ : nullptr, zeros);
  }
  if (is_local) result.vector = b_.CreateFreeze(result.vector);
}

Value* StepEmitter::interleaved_address(const ir::Op& op) {
  return b_.at(objects_[op.object], b_.CreateMul(base(op.operands[0]), b_.getInt64(b_.lanes())));
}

Value* StepEmitter::store_by_lane(const ir::Op& op) {
  return b_.for_each_lane(
      mask_, {addresses(op), narrowest(op.operands[1])}, nullptr, [&](llvm::ArrayRef<Value*> lane) {
        return b_.CreateAlignedStore(lane[1], lane[0], any_alignment, op.access.is_volatile);
      });
}

void StepEmitter::store_contiguous(const ir::Op& op, Value* values, Value* address) {
  const VectorBuilder::Emit cached = [&] {
    b_.CreateAlignedStore(values, address, any_alignment);
    return nullptr;
  };
  constexpr std::uint64_t narrowest_stream = 16;
  const std::uint64_t bytes = values->getType()->getPrimitiveSizeInBits() / 8;
  // Only whole lines gain, and most loops may come back to the same one.
  const Storage& storage = plan_.storage[op.object];
  if (!storage.may_stream || !VectorBuilder::is_known_true(mask_) || (is_in_loop() && !storage.is_swept) ||
      bytes < narrowest_stream) {
    cached();
    return;
  }
  plan_.note(op, Note::streamed);
  const std::uint64_t alignment = std::min<std::uint64_t>(bytes, plan_.target.register_bytes);
  Value* is_aligned =
      b_.CreateIsNull(b_.CreateAnd(b_.CreatePtrToInt(address, b_.getInt64Ty()), alignment - 1));
  const VectorBuilder::Emit streamed = [&] {
    b_.CreateAlignedStore(values, address, llvm::Align(alignment))
        ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                      llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
    return nullptr;
  };
  b_.choose(b_.CreateAnd(in_.is_diverted[plan_.kernel.objects[op.object].parameter], is_aligned), Odds::even,
            streamed, cached);
}

void StepEmitter::store_affine(const ir::Op& op) {
  const ir::Value offset = op.operands[0];
  const std::int64_t size = ir::byte_size(plan_.kernel.types[op.operands[1]]);
  const std::int64_t stride = shape(offset).stride;
  Value* first = b_.at(objects_[op.object], base(offset));
  if (!VectorBuilder::is_known_true(guard(offset))) plan_.note(op, Note::guarded);
  Value* values = vector(op.operands[1]);
  const VectorBuilder::Emit slowly = [&] { return store_by_lane(op); };
  const VectorBuilder::Emit masked = [&] {
    b_.CreateMaskedStore(values, first, any_alignment, mask_);
    return nullptr;
  };
  const VectorBuilder::Emit whole = [&] {
    if (stride == size) {
      store_contiguous(op, values, first);
    } else if (stride == -size) {
      b_.CreateAlignedStore(b_.CreateVectorReverse(values), b_.at(first, stride * (b_.lanes() - 1)),
                            any_alignment);
    } else {
      for (std::uint64_t lane = 0; lane < b_.lanes(); ++lane)
        b_.CreateAlignedStore(b_.CreateExtractElement(values, lane), b_.at(first, lane * stride),
                              any_alignment);
    }
    return nullptr;
  };
  plan_.note(op, std::abs(stride) == size ? Note::contiguous : Note::strided,
             std::abs(stride) == size ? "" : fmt::format("{} bytes apart, a store for each lane", stride));
  // A masked store is several times slower than a plain one, and most masks turn out to be full.
  const ir::Space space = plan_.kernel.objects[op.object].space;
  if (const unsigned count = b_.known_first_lanes(mask_);
      stride == size && count != 0 && count != b_.lanes()) {
    const VectorBuilder::Emit part = [&] {
      b_.CreateAlignedStore(b_.CreateShuffleVector(values, llvm::createSequentialMask(0, count, 0)), first,
                            any_alignment);
      return nullptr;
    };
    b_.choose(guard(offset), Odds::likely, part, slowly);
  } else if (stride == size && space != ir::Space::buffer && !plan_.target.has_mask_registers &&
             !VectorBuilder::is_known_true(mask_)) {
    // No other thread sees a group's memory, so inactive lanes can write back what they find.
    const VectorBuilder::Emit blended = [&] {
      Value* found = b_.CreateAlignedLoad(values->getType(), first, any_alignment);
      b_.CreateAlignedStore(b_.CreateSelect(mask_, values, found), first, any_alignment);
      return nullptr;
    };
    b_.choose(b_.both(guard(offset), lies_within(op, base(offset), size * b_.lanes())), Odds::likely, blended,
              slowly);
  } else if (stride == size && has_masked_access(size)) {
    b_.choose(
        guard(offset), Odds::likely, [&] { return b_.choose(b_.all(mask_), Odds::even, whole, masked); },
        slowly);
  } else {
    b_.choose(b_.both(guard(offset), b_.all(mask_)), Odds::likely, whole, slowly);
  }
}

void StepEmitter::emit_store(const ir::Op& op) {
  const Bundle* bundle = plan_.bundle_of(op);
  if (bundle == nullptr) return store_alone(op);
  if (bundle->leader == &op) store_bundle(*bundle);
}

void StepEmitter::store_alone(const ir::Op& op) {
  const ir::Value offset = op.operands[0];
  const bool is_local = plan_.kernel.objects[op.object].space == ir::Space::local;
  if ((!is_local || b_.lanes() == 1) && shape(offset).is_uniform()) {
    plan_.note(op, b_.lanes() == 1 ? Note::scalar : Note::uniform);
    Value* value = narrowest(op.operands[1]);
    if (value->getType()->isVectorTy()) value = b_.pick(value, b_.last_lane(mask_));
    tell_locals_apart(op,
                      b_.CreateAlignedStore(value, scalar_address(op), any_alignment, op.access.is_volatile));
  } else if (op.access.is_volatile) {
    plan_.note(op, Note::lane_by_lane, "volatile");
    store_by_lane(op);
  } else if (plan_.storage[op.object].is_interleaved && shape(offset).is_uniform()) {
    plan_.note(op, Note::contiguous);
    Value* values = vector(op.operands[1]);
    Value* address = interleaved_address(op);
    b_.CreateAlignedStore(
        b_.CreateSelect(mask_, values, b_.CreateAlignedLoad(values->getType(), address, any_alignment)),
        address, any_alignment);
  } else if (!is_local && shape(offset).is_affine()) {
    store_affine(op);
  } else if (!is_local && !plan_.target.has_mask_registers && VectorBuilder::is_known_true(mask_)) {
    plan_.note(op, Note::scatter);
    Value* values = vector(op.operands[1]);
    const VectorBuilder::ByLane address = lane_addresses(op);
    for (unsigned lane = 0; lane < b_.lanes(); ++lane)
      b_.CreateAlignedStore(b_.CreateExtractElement(values, lane), address(lane), any_alignment);
  } else {
    plan_.note(op, Note::scatter);
    b_.CreateMaskedScatter(vector(op.operands[1]), safe_addresses(op), any_alignment,
                           plan_.target.has_mask_registers ? mask_ : nullptr);
  }
}

}  // namespace kw::codegen::cpu
