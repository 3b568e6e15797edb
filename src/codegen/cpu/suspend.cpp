#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "codegen/cpu/step.hpp"

namespace kw::codegen::cpu {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using BlockSet = llvm::DenseSet<const BasicBlock*>;

BlockSet live_in_blocks(const Instruction& value) {
  std::vector<const BasicBlock*> pending;
  for (const llvm::Use& use : value.uses()) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    pending.push_back(phi != nullptr ? phi->getIncomingBlock(use)
                                     : llvm::cast<Instruction>(use.getUser())->getParent());
  }
  BlockSet live;
  while (!pending.empty()) {
    const BasicBlock* block = pending.back();
    pending.pop_back();
    if (block != value.getParent() && live.insert(block).second)
      pending.insert(pending.end(), pred_begin(block), pred_end(block));
  }
  return live;
}

struct Barrier {
  BasicBlock* resume;
  llvm::ReturnInst* suspension = nullptr;
  /// The blocks that can run between the last resumption and this barrier.
  BlockSet leading_blocks;
};

struct LiveValue {
  Instruction* value;
  std::vector<const Barrier*> barriers;
};

std::vector<LiveValue> find_live_values(llvm::Function& function, const std::vector<Barrier>& barriers) {
  std::vector<LiveValue> found;
  for (BasicBlock& block : llvm::drop_begin(function)) {
    for (Instruction& value : block) {
      const BlockSet live = live_in_blocks(value);
      LiveValue entry{&value};
      for (const Barrier& barrier : barriers) {
        if (live.contains(barrier.resume)) entry.barriers.push_back(&barrier);
      }
      if (!entry.barriers.empty()) found.push_back(std::move(entry));
    }
  }
  return found;
}

void cut_at_barriers(const Step& step, std::vector<Barrier>& barriers) {
  Instruction* onward = step.function->getEntryBlock().getTerminator();
  llvm::IRBuilder<> b(onward);
  llvm::SwitchInst* dispatch = b.CreateSwitch(step.inputs.resume_point, onward->getSuccessor(0));
  onward->eraseFromParent();
  for (Barrier& barrier : barriers) {
    BasicBlock* before = barrier.resume->getSinglePredecessor();
    llvm::ConstantInt* point = b.getInt32(dispatch->getNumCases() + 1);
    before->getTerminator()->eraseFromParent();
    b.SetInsertPoint(before);
    barrier.suspension = b.CreateRet(point);
    dispatch->addCase(point, barrier.resume);
  }
  for (Barrier& barrier : barriers) {
    for (const BasicBlock* block : llvm::inverse_depth_first(barrier.suspension->getParent()))
      barrier.leading_blocks.insert(block);
  }
}

}  // namespace

void suspend_at_barriers(Step& step) {
  if (step.resume_blocks.empty()) return;
  std::vector<Barrier> barriers;
  barriers.reserve(step.resume_blocks.size());
  for (BasicBlock* resume : step.resume_blocks) barriers.push_back({resume});
  const std::vector<LiveValue> live_values = find_live_values(*step.function, barriers);
  cut_at_barriers(step, barriers);

  const llvm::DataLayout& layout = step.function->getParent()->getDataLayout();
  llvm::IRBuilder<> b(step.function->getContext());
  for (const auto& [value, crossed] : live_values) {
    llvm::Type* type = value->getType();
    const llvm::Align alignment = std::min(layout.getPrefTypeAlign(type), llvm::Align(line_bytes));
    const std::uint64_t offset = llvm::alignTo(step.frame_bytes, alignment);
    step.frame_bytes = offset + layout.getTypeAllocSize(type);
    const auto home = [&] { return b.CreateGEP(b.getInt8Ty(), step.inputs.frame, b.getInt64(offset)); };
    // Through a slot, LLVM repairs the SSA form by itself.
    llvm::AllocaInst* slot = llvm::DemoteRegToStack(*value);
    for (const Barrier* barrier : crossed) {
      b.SetInsertPoint(barrier->resume, barrier->resume->begin());
      b.CreateStore(b.CreateAlignedLoad(type, home(), alignment), slot);
      // Otherwise the frame has held it since an earlier barrier.
      if (!barrier->leading_blocks.contains(value->getParent())) continue;
      b.SetInsertPoint(barrier->suspension);
      b.CreateAlignedStore(b.CreateLoad(type, slot), home(), alignment);
    }
  }
}

}  // namespace kw::codegen::cpu
