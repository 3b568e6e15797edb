// The loads and stores of a bundle.
#include <algorithm>

#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/step_emitter.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using llvm::Value;

namespace {

using Vectors = llvm::SmallVector<Value*, 4>;

/// Transposes each square block of 2 or 4 vectors, by the shuffles that targets have for 16 bytes.
Vectors transpose_blocks(VectorBuilder& b, const Vectors& in) {
  const int side = static_cast<int>(in.size());
  const int lanes = static_cast<int>(b.lanes());
  const auto weave = [&](Value* x, Value* y, int unit, int half) {
    std::vector<int> picks(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      const int place = lane % side;
      picks[lane] = lane - place + half * side / 2 + place / (2 * unit) * unit + place % unit +
                    place / unit % 2 * lanes;
    }
    return b.CreateShuffleVector(x, y, picks);
  };
  if (side == 2) return {weave(in[0], in[1], 1, 0), weave(in[0], in[1], 1, 1)};
  Vectors out;
  for (const int half : {0, 1}) {
    Value* upper = weave(in[0], in[1], 1, half);
    Value* lower = weave(in[2], in[3], 1, half);
    out.append({weave(upper, lower, 2, 0), weave(upper, lower, 2, 1)});
  }
  return out;
}

/// All members travel as one type, whatever their own.
llvm::Type* carrier_type(VectorBuilder& b, unsigned size) {
  if (size < 4) return b.getIntNTy(size * 8);
  return size == 4 ? b.getFloatTy() : b.getDoubleTy();
}

std::uint64_t bytes_before_leader(const Bundle& bundle, unsigned size) {
  return (std::ranges::find(bundle.members, bundle.leader) - bundle.members.begin()) * size;
}

}  // namespace

void StepEmitter::load_bundle(const Bundle& bundle) {
  const ir::Op& leader = *bundle.leader;
  const unsigned size = ir::byte_size(ir::accessed_type(plan_.kernel, leader));
  const auto count = static_cast<unsigned>(bundle.members.size());
  llvm::Type* element = carrier_type(b_, size);
  const auto load = [&](Value* address, unsigned elements) {
    return b_.CreateAlignedLoad(llvm::FixedVectorType::get(element, elements),
                                b_.at(address, 0 - bytes_before_leader(bundle, size)), any_alignment);
  };
  Vectors fields;
  if (bundle.is_dense && VectorBuilder::is_known_true(mask_)) {
    Value* wide = load(b_.at(objects_[leader.object], base(leader.operands[0])), count * b_.lanes());
    for (unsigned field = 0; field < count; ++field)
      fields.push_back(b_.CreateShuffleVector(wide, llvm::createStrideMask(field, count, b_.lanes())));
  } else {
    const unsigned side = size == 8 ? 2 : 4;
    const VectorBuilder::ByLane address = lane_addresses(leader);
    for (unsigned row = 0; row < side; ++row) {
      std::vector<Value*> chunks;
      for (unsigned lane = row; lane < b_.lanes(); lane += side) {
        chunks.push_back(b_.CreateShuffleVector(load(address(lane), count),
                                                llvm::createSequentialMask(0, count, side - count)));
      }
      fields.push_back(chunks.size() == 1 ? chunks[0] : llvm::concatenateVectors(b_, chunks));
    }
    fields = transpose_blocks(b_, fields);
  }
  for (unsigned field = 0; field < count; ++field) {
    const ir::Op& member = *bundle.members[field];
    plan_.note(member, Note::bundled, fmt::format("{} elements at a time", count));
    values_[member.result()].vector = b_.CreateBitCast(fields[field], b_.vector_of(type_of(member.result())));
  }
}

void StepEmitter::store_whole_bundle(const Bundle& bundle) {
  const ir::Op& leader = *bundle.leader;
  const unsigned size = ir::byte_size(ir::accessed_type(plan_.kernel, leader));
  const auto count = static_cast<unsigned>(bundle.members.size());
  Vectors fields;
  for (const ir::Op* member : bundle.members) {
    plan_.note(*member, Note::bundled, fmt::format("{} elements at a time", count));
    fields.push_back(b_.CreateBitCast(vector(member->operands[1]), b_.vector_of(carrier_type(b_, size))));
  }
  const auto store = [&](Value* values, Value* address) {
    b_.CreateAlignedStore(values, b_.at(address, 0 - bytes_before_leader(bundle, size)), any_alignment);
  };
  if (bundle.is_dense) {
    store(b_.CreateShuffleVector(llvm::concatenateVectors(b_, fields),
                                 llvm::createInterleaveMask(b_.lanes(), count)),
          b_.at(objects_[leader.object], base(leader.operands[0])));
    return;
  }
  const unsigned side = size == 8 ? 2 : 4;
  fields.resize(side, llvm::PoisonValue::get(fields[0]->getType()));
  const Vectors rows = transpose_blocks(b_, fields);
  const VectorBuilder::ByLane address = lane_addresses(leader);
  for (unsigned lane = 0; lane < b_.lanes(); ++lane) {
    store(b_.CreateShuffleVector(rows[lane % side], llvm::createSequentialMask(lane - lane % side, count, 0)),
          address(lane));
  }
}

void StepEmitter::store_bundle(const Bundle& bundle) {
  with_all_lanes_or([&] { store_whole_bundle(bundle); },
                    [&] {
                      for (const ir::Op* member : bundle.members) store_alone(*member);
                    });
}

}  // namespace kw::codegen::cpu
