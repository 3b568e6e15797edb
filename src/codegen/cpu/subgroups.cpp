// A subgroup is one vector, and the items that are present are its mask.
#include "codegen/cpu/subgroups.hpp"

#include <cstddef>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "codegen/cpu/step_emitter.hpp"
#include "image/cpu_abi.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;

namespace {

Value* flat_index(VectorBuilder& b, const StepInputs::Triple& id, const StepInputs::Triple& size) {
  return b.CreateAdd(id[0], b.CreateMul(size[0], b.CreateAdd(id[1], b.CreateMul(size[1], id[2]))));
}

Value* items_in_group(VectorBuilder& b, const StepInputs& in) {
  return b.CreateMul(in.group_size[0], b.CreateMul(in.group_size[1], in.group_size[2]));
}

/// What an absent lane counts as.
llvm::Constant* neutral_lanes(Opcode code, llvm::Type* type) {
  if (type->isFPOrFPVectorTy()) return llvm::ConstantFP::getNegativeZero(type);
  return code == Opcode::subgroup_umin ? llvm::Constant::getAllOnesValue(type)
                                       : llvm::Constant::getNullValue(type);
}

Value* reduce_lanes(VectorBuilder& b, Opcode code, Value* lanes) {
  if (code == Opcode::subgroup_umin) return b.CreateIntMinReduce(lanes);
  if (code == Opcode::subgroup_umax) return b.CreateIntMaxReduce(lanes);
  if (lanes->getType()->isIntOrIntVectorTy()) return b.CreateAddReduce(lanes);
  for (unsigned pairs = b.lanes() / 2; pairs != 0; pairs /= 2) {
    Value* even = b.CreateShuffleVector(lanes, llvm::createStrideMask(0, 2, pairs));
    lanes = b.CreateFAdd(even, b.CreateShuffleVector(lanes, llvm::createStrideMask(1, 2, pairs)));
  }
  return b.CreateExtractElement(lanes, std::uint64_t{0});
}

// At each level, the upper half of a block adds the total of its lower half.
Value* scan_lanes(VectorBuilder& b, Value* lanes) {
  llvm::Constant* zeros = neutral_lanes(Opcode::subgroup_scan, lanes->getType());
  for (unsigned span = 1; span < b.lanes(); span *= 2) {
    std::vector<int> sources(b.lanes());
    for (unsigned lane = 0; lane < b.lanes(); ++lane)
      sources[lane] = static_cast<int>((lane & span) != 0 ? lane / span * span - 1 : b.lanes() + lane);
    Value* lower = b.CreateShuffleVector(lanes, zeros, sources);
    lanes = lanes->getType()->isFPOrFPVectorTy() ? b.CreateFAdd(lanes, lower) : b.CreateAdd(lanes, lower);
  }
  return lanes;
}

/// Each register of the result picks from every register of the lanes.
Value* permute_with_avx2(VectorBuilder& b, Value* lanes, Value* sources) {
  constexpr unsigned width = 8;
  const auto part = [&](Value* whole, unsigned first) {
    return b.CreateShuffleVector(whole, llvm::createSequentialMask(first, width, 0));
  };
  llvm::SmallVector<Value*> parts;
  for (unsigned to = 0; to < b.lanes(); to += width) {
    Value* wanted = part(sources, to);
    Value* result = nullptr;
    for (unsigned from = 0; from < b.lanes(); from += width) {
      Value* picked = b.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd, {}, {part(lanes, from), wanted});
      Value* lies_before = b.CreateICmpSLT(wanted, llvm::ConstantInt::get(wanted->getType(), from));
      result = from == 0 ? picked : b.CreateSelect(lies_before, result, picked);
    }
    parts.push_back(result);
  }
  return llvm::concatenateVectors(b, parts);
}

/// Each source is below the number of lanes.
Value* permute_lanes(VectorBuilder& b, const Target& target, Value* lanes, Value* sources) {
  if (!sources->getType()->isVectorTy()) return b.splat(b.pick(lanes, sources));
  if (llvm::isa<llvm::Constant>(sources))
    return b.CreateShuffleVector(lanes, llvm::PoisonValue::get(lanes->getType()), sources);
  if (target.name.starts_with("avx") && lanes->getType()->isIntOrIntVectorTy(32))
    return permute_with_avx2(b, lanes, sources);
  // If LLVM comes to know the sources, by unrolling a loop, it makes a shuffle of this too.
  llvm::Type* element = lanes->getType()->getScalarType();
  llvm::AllocaInst* copy = b.new_slot(lanes->getType());
  b.CreateStore(lanes, copy);
  for (unsigned lane = 0; lane < b.lanes(); ++lane) {
    Value* address = b.CreateGEP(element, copy, b.CreateExtractElement(sources, lane));
    lanes = b.CreateInsertElement(lanes, b.CreateLoad(element, address), lane);
  }
  return lanes;
}

Value* shuffle_lanes(VectorBuilder& b, const Target& target, Value* mask, Value* lanes, Value* sources) {
  Value* moved = permute_lanes(b, target, lanes, b.CreateAnd(sources, b.lanes() - 1));
  if (!sources->getType()->isVectorTy()) sources = b.splat(sources);
  Value* present = b.splat(b.CreateBitCast(mask, b.getInt32Ty()));
  Value* bits = b.CreateShl(b.splat(b.getInt32(1)), b.CreateAnd(sources, b.lanes() - 1));
  Value* exists = b.CreateICmpULT(sources, b.splat(b.getInt32(b.lanes())));
  return b.CreateSelect(b.both(exists, b.CreateIsNotNull(b.CreateAnd(present, bits))), moved, lanes);
}

}  // namespace

void StepEmitter::emit_subgroup(const ir::Op& op) {
  Value* lanes = vector(op.operands[0]);
  Value* result = nullptr;
  if (op.code == Opcode::subgroup_ballot) {
    result = b_.CreateBitCast(b_.both(mask_, lanes), b_.getInt32Ty());
  } else if (op.code == Opcode::subgroup_shuffle) {
    result = shuffle_lanes(b_, plan_.target, mask_, lanes, narrowest(op.operands[1]));
  } else {
    lanes = b_.CreateSelect(mask_, lanes, neutral_lanes(op.code, lanes->getType()));
    result = op.code == Opcode::subgroup_scan ? scan_lanes(b_, lanes) : reduce_lanes(b_, op.code, lanes);
  }
  if (shape(op.result()).is_uniform()) {
    values_[op.result()].base = result;
  } else {
    values_[op.result()].vector = result->getType()->isVectorTy() ? result : b_.splat(result);
  }
}

void lay_group_flat(VectorBuilder& b, const StepInputs& in, StepInputs::Triple& origin,
                    StepInputs::Triple& extent) {
  Value* zero = b.getInt64(0);
  Value* one = b.getInt64(1);
  const StepInputs::Triple past_last{extent[0], b.CreateSub(extent[1], one), b.CreateSub(extent[2], one)};
  extent = {flat_index(b, past_last, in.group_size), one, one};
  Value* group = flat_index(b, in.group_id, in.group_count);
  origin = {b.CreateMul(group, items_in_group(b, in)), zero, zero};
}

void locate_flat_fault(VectorBuilder& b, const StepInputs& in) {
  const auto recorded = [&](std::size_t axis) {
    return b.at(in.fault, offsetof(image::cpu::Fault, item) + axis * sizeof(std::uint64_t));
  };
  Value* flat = b.CreateLoad(b.getInt64Ty(), recorded(0));
  Value* members = items_in_group(b, in);
  Value* group = b.CreateUDiv(flat, members);
  Value* member = b.CreateURem(flat, members);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Value* origin = b.CreateMul(b.CreateURem(group, in.group_count[axis]), in.group_size[axis]);
    b.CreateStore(b.CreateAdd(origin, b.CreateURem(member, in.group_size[axis])), recorded(axis));
    group = b.CreateUDiv(group, in.group_count[axis]);
    member = b.CreateUDiv(member, in.group_size[axis]);
  }
}

}  // namespace kw::codegen::cpu
