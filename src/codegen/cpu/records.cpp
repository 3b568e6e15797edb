// What only a kernel that updates records needs. See updates_records_along_lists.
#include <algorithm>
#include <set>

#include <llvm/IR/MDBuilder.h>

#include "base/rounding.hpp"
#include "codegen/cpu/step_emitter.hpp"
#include "codegen/cpu/width.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;

namespace {

/// An offset as `source * scale + start`, leaving out any other terms. It only guides prefetches.
struct ScaledSource {
  const ir::Op* source;
  std::uint64_t scale = 1;
  std::uint64_t start = 0;
};

/// A loop's parameter counts as its first value.
ScaledSource scaled_source(ir::Value value, const std::vector<const ir::Op*>& definitions) {
  for (ScaledSource found{};;) {
    const ir::Op& made = *(found.source = definitions[value]);
    const auto parameter = std::ranges::find(made.parameters, value);
    if (parameter != made.parameters.end()) {
      value = made.operands[parameter - made.parameters.begin()];
      continue;
    }
    if (made.code == Opcode::add || made.code == Opcode::mul) {
      const ir::Op& other = *definitions[made.operands[1]];
      if (other.code == Opcode::constant && made.code == Opcode::add)
        found.start += other.immediate * found.scale;
      if (made.code == Opcode::mul) found.scale *= other.code == Opcode::constant ? other.immediate : 0;
    } else if (!ir::resizes(made.code)) {
      return found;
    }
    value = made.operands[0];
  }
}

}  // namespace

/// An item does too much for the processor to reach the misses of later ones by itself.
void StepEmitter::prefetch_for_later_item() {
  const std::vector<ir::Object>& objects = plan_.kernel.objects;
  const auto reads_buffer = [&](const ir::Op& op) {
    return op.code == Opcode::load && objects[op.object].space == ir::Space::buffer;
  };
  std::set<ir::ObjectId> prefetched;
  const auto consider = [&](const ir::Op& access) {
    if (!reads_buffer(access)) return;
    const ScaledSource element = scaled_source(access.operands[0], plan_.definitions);
    if (!reads_buffer(*element.source) || element.scale != objects[access.object].element_size) return;
    const ScaledSource entry = scaled_source(element.source->operands[0], plan_.definitions);
    if (entry.source->code != Opcode::global_id || entry.source->immediate != 0) return;
    if (prefetched.insert(access.object).second)
      prefetch_element(access, *element.source, entry.scale, entry.start);
  };
  for (const ir::Op* loop : plan_.constructs) {
    if (loop != nullptr && follows_links(*loop, plan_.kernel, plan_.definitions))
      ir::for_each_op(loop->regions[0], consider);
  }
}

void StepEmitter::prefetch_element(const ir::Op& access, const ir::Op& lookup, std::uint64_t stride,
                                   std::uint64_t start) {
  constexpr std::uint64_t most_lines = 8;
  constexpr std::uint64_t lines_ahead = 48;
  const std::uint64_t size = plan_.kernel.objects[access.object].element_size;
  const std::uint64_t bytes = std::min(size, most_lines * line_bytes);
  const std::uint64_t items_ahead = lines_ahead * line_bytes / round_up(bytes, line_bytes);
  Value* offset = b_.CreateAdd(b_.CreateMul(in_.global_id[0], b_.getInt64(stride)),
                               b_.getInt64(start + items_ahead * stride));
  const std::uint64_t index_size = ir::byte_size(plan_.kernel.types[lookup.result()]);
  b_.when(lies_within(lookup, offset, index_size), Odds::likely, [&] {
    Value* index = b_.CreateZExt(b_.CreateAlignedLoad(b_.getIntNTy(8 * index_size),
                                                      b_.at(objects_[lookup.object], offset), any_alignment),
                                 b_.getInt64Ty());
    // A prefetch never faults, so the index needs no check.
    Value* element = b_.at(objects_[access.object], b_.CreateMul(index, b_.getInt64(size)));
    for (std::uint64_t at = 0; at < bytes; at += line_bytes) prefetch(b_.at(element, at));
    if (line_bytes % size != 0 && size % line_bytes != 0) prefetch(b_.at(element, bytes - 1));
  });
}

/// LLVM's own proof that a local is no buffer gives up after a hundred uses, which one copy can have.
void StepEmitter::tell_locals_apart(const ir::Op& op, llvm::Instruction* access) {
  if (!plan_.updates_records) return;
  llvm::MDBuilder metadata(b_.getContext());
  llvm::MDNode* locals = llvm::MDNode::get(
      b_.getContext(), metadata.createAliasScope("locals", metadata.createAliasScopeDomain("kernway")));
  const bool is_local = plan_.kernel.objects[op.object].space == ir::Space::local;
  access->setMetadata(is_local ? llvm::LLVMContext::MD_alias_scope : llvm::LLVMContext::MD_noalias, locals);
}

}  // namespace kw::codegen::cpu
