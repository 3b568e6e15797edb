#include "codegen/cpu/buffers.hpp"

#include <cstddef>

#include "codegen/cpu/scalar_atomic.hpp"
#include "image/cpu_abi.hpp"

namespace kw::codegen::cpu {

using llvm::Value;
using Odds = VectorBuilder::Odds;

Value* BufferEmitter::bytes_of(const ir::Object& buffer) {
  return b_.CreateMul(in_.lengths[buffer.parameter], b_.getInt64(buffer.element_size));
}

Value* BufferEmitter::are_apart(const ir::Object& first, const ir::Object& second) {
  const auto ends_before = [&](const ir::Object& a, const ir::Object& b) {
    return b_.CreateICmpULE(b_.at(addresses_[a.parameter], bytes_of(a)), addresses_[b.parameter]);
  };
  return b_.CreateOr(ends_before(first, second), ends_before(second, first));
}

Value* BufferEmitter::never_partly_overlap() {
  Value* holds = b_.getTrue();
  for (const ir::Object& written : plan_.kernel.objects) {
    if (written.space != ir::Space::buffer || !plan_.kernel.parameters[written.parameter].writes) continue;
    for (const ir::Object& other : plan_.kernel.objects) {
      if (other.space != ir::Space::buffer || &other == &written) continue;
      Value* same = b_.CreateICmpEQ(addresses_[written.parameter], addresses_[other.parameter]);
      holds = b_.both(holds, b_.CreateOr(same, are_apart(written, other)));
    }
  }
  return holds;
}

Value* BufferEmitter::untouched_line(const PrivateCopy& copy) {
  const unsigned bits = ir::bit_width(copy.type);
  return b_.CreateVectorSplat(
      line_bytes * 8 / bits,
      b_.CreateBitCast(identity_of(copy.kind, b_.scalar_type(copy.type)), b_.getIntNTy(bits)));
}

Value* BufferEmitter::start_private_copy(const ir::Object& buffer, const Storage& storage, Value* items) {
  // Clearing and merging this much costs a fraction of what one locked update does.
  constexpr std::uint64_t bytes_per_update = 32;
  const PrivateCopy& copy = *storage.private_copy;
  Value* cost = b_.CreateUDiv(bytes_of(buffer), b_.getInt64(bytes_per_update * copy.frequency / 16));
  Value* pays = b_.CreateAnd(b_.CreateICmpULE(bytes_of(buffer), b_.getInt64(max_private_bytes)),
                             b_.CreateICmpULT(cost, items));
  for (const ir::Object& other : plan_.kernel.objects) {
    if (other.space == ir::Space::buffer && &other != &buffer)
      pays = b_.CreateAnd(pays, are_apart(buffer, other));
  }
  Value* start = b_.at(in_.scratch, storage.offset);
  b_.when(pays, Odds::even, [&] {
    b_.count(b_.getInt64(0), bytes_of(buffer), line_bytes, [&](Value* offset) {
      b_.CreateAlignedStore(untouched_line(copy), b_.at(start, offset), llvm::Align(line_bytes));
    });
  });
  in_.parameters[buffer.parameter] = b_.CreateSelect(pays, start, addresses_[buffer.parameter]);
  return pays;
}

Value* BufferEmitter::outgrows_cache(const ir::Object& buffer, const Storage& storage) {
  Value* cache = b_.CreateLoad(b_.getInt64Ty(), b_.at(in_.launch, offsetof(image::cpu::Launch, cache_bytes)));
  Value* items = b_.CreateMul(in_.global_size[0], b_.CreateMul(in_.global_size[1], in_.global_size[2]));
  Value* length = in_.lengths[buffer.parameter];
  Value* written = storage.is_swept ? length : b_.least(items, length);
  return b_.CreateICmpUGE(b_.CreateMul(written, b_.getInt64(buffer.element_size)), cache);
}

void BufferEmitter::divert(Value* items) {
  in_.is_diverted.assign(in_.parameters.size(), b_.getFalse());
  for (const auto [object, storage] : llvm::zip(plan_.kernel.objects, plan_.storage)) {
    if (storage.private_copy) in_.is_diverted[object.parameter] = start_private_copy(object, storage, items);
    if (storage.may_stream) in_.is_diverted[object.parameter] = outgrows_cache(object, storage);
  }
}

void BufferEmitter::merge_private_copy(const ir::Object& buffer, const Storage& storage) {
  const PrivateCopy& copy = *storage.private_copy;
  llvm::Type* type = b_.scalar_type(copy.type);
  Value* start = b_.at(in_.scratch, storage.offset);
  Value* untouched = untouched_line(copy);
  const auto merge_element = [&](Value* offset) {
    Value* identity = llvm::cast<llvm::Constant>(untouched)->getSplatValue();
    Value* update = b_.CreateLoad(identity->getType(), b_.at(start, offset));
    b_.when(b_.CreateICmpNE(update, identity), Odds::even, [&] {
      ScalarAtomic(b_, copy.kind, MemoryOrder::relaxed, type)
          .locked({b_.at(addresses_[buffer.parameter], offset), b_.CreateBitCast(update, type)});
    });
  };
  // The rest of the last line is never touched.
  b_.count(b_.getInt64(0), bytes_of(buffer), line_bytes, [&](Value* offset) {
    Value* line = b_.CreateAlignedLoad(untouched->getType(), b_.at(start, offset), llvm::Align(line_bytes));
    b_.when(b_.CreateIsNotNull(b_.CreateOrReduce(b_.CreateXor(line, untouched))), Odds::even, [&] {
      b_.count_from(offset, b_.CreateAdd(offset, b_.getInt64(line_bytes)), ir::byte_size(copy.type),
                    merge_element);
    });
  });
}

void BufferEmitter::settle() {
  for (std::size_t id = 0; id < plan_.storage.size(); ++id) {
    const ir::Object& buffer = plan_.kernel.objects[id];
    const Storage& storage = plan_.storage[id];
    if (!storage.may_stream && !storage.private_copy) continue;
    b_.when(in_.is_diverted[buffer.parameter], Odds::even, [&] {
      if (storage.private_copy) return merge_private_copy(buffer, storage);
      b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    });
  }
}

}  // namespace kw::codegen::cpu
