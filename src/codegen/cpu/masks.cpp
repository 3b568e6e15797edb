#include "codegen/cpu/masks.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace kw::codegen::cpu {
namespace {

using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

bool is_mask(const Value& value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  return type != nullptr && type->getNumElements() > 1 && type->getElementType()->isIntegerTy(1);
}

/// Whether the instruction can work on wide masks as well as on narrow ones.
bool is_logic(const Instruction& instruction) {
  return instruction.isBitwiseLogicOp() ||
         llvm::isa<PHINode, llvm::SelectInst, llvm::FreezeInst>(instruction);
}

/// Whether every way from `start` to `end`, which it dominates, enters a loop.
bool has_loop_between(const llvm::DominatorTree& tree, const llvm::BasicBlock* start,
                      const llvm::BasicBlock* end) {
  for (const llvm::BasicBlock* block = end; block != start;
       block = tree.getNode(block)->getIDom()->getBlock()) {
    const auto leads_back = [&](const llvm::BasicBlock* from) { return tree.dominates(block, from); };
    if (llvm::any_of(llvm::predecessors(block), leads_back)) return true;
  }
  return false;
}

/// The optimiser shares a mask's bits between a test for any lane and the rare loops over lanes, so they
/// would be packed every time. Across a loop they stay shared, since they take fewer registers than the mask.
void pack_bits_where_used(llvm::Function& function) {
  const llvm::DominatorTree tree(function);
  for (Instruction& bits : llvm::instructions(function)) {
    if (!llvm::isa<llvm::BitCastInst>(bits) || !is_mask(*bits.getOperand(0))) continue;
    for (llvm::Use& use : llvm::make_early_inc_range(bits.uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      const llvm::BasicBlock* block = user->getParent();
      if (block != bits.getParent() && !llvm::isa<PHINode>(user) && tree.isReachableFromEntry(block) &&
          !has_loop_between(tree, bits.getParent(), block))
        use.set(llvm::IRBuilder<>(user).Insert(bits.clone()));
    }
  }
}

/// The masks that cross blocks, and those from which logic makes them.
llvm::SetVector<Instruction*> find_masks(llvm::Function& function) {
  llvm::SetVector<Instruction*> masks;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (is_mask(instruction) &&
        (llvm::isa<PHINode>(instruction) || instruction.isUsedOutsideOfBlock(instruction.getParent()))) {
      masks.insert(&instruction);
    }
  }
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (!is_logic(*masks[i])) continue;
    for (Value* operand : masks[i]->operands()) {
      if (llvm::isa<Instruction>(operand) && is_mask(*operand))
        masks.insert(llvm::cast<Instruction>(operand));
    }
  }
  return masks;
}

class Widener {
 public:
  Widener(llvm::Function& function, unsigned register_bytes)
      : b_(function.getContext()), register_lanes_(register_bytes / 4), masks_(find_masks(function)) {
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      for (Instruction& instruction : llvm::make_early_inc_range(*block)) {
        if (masks_.contains(&instruction)) wide_[&instruction] = widen(instruction);
      }
    }
    for (Instruction* mask : masks_) connect(*mask);
    masks_.remove_if([](Instruction* mask) { return !is_logic(*mask); });
    for (Instruction* replaced : masks_) replaced->dropAllReferences();
    for (Instruction* replaced : masks_) replaced->eraseFromParent();
  }

 private:
  static llvm::Type* wide_type(const Value& mask) { return mask.getType()->getWithNewBitWidth(32); }
  Value* wide(Value* mask) {
    return llvm::isa<llvm::Constant>(mask) ? b_.CreateSExt(mask, wide_type(*mask)) : wide_.lookup(mask);
  }

  static unsigned lanes_of(const Value& vector) {
    return llvm::cast<llvm::FixedVectorType>(vector.getType())->getNumElements();
  }

  /// Turns a test for any or all lanes into a test of one register. Returns false if `user` is something
  /// else.
  bool shorten_test(Instruction& user, Value* lanes) {
    auto* test = llvm::isa<llvm::BitCastInst>(user) && user.hasOneUse()
                     ? llvm::dyn_cast<llvm::ICmpInst>(user.user_back())
                     : nullptr;
    const auto* expected = test != nullptr && test->isEquality()
                               ? llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1))
                               : nullptr;
    if (expected == nullptr || (!expected->isZero() && !expected->isMinusOne())) return false;
    b_.SetInsertPoint(test);
    for (unsigned half = lanes_of(*lanes) / 2; half >= register_lanes_; half /= 2) {
      Value* low = b_.CreateShuffleVector(lanes, llvm::createSequentialMask(0, half, 0));
      Value* high = b_.CreateShuffleVector(lanes, llvm::createSequentialMask(half, half, 0));
      lanes = expected->isZero() ? b_.CreateOr(low, high) : b_.CreateAnd(low, high);
    }
    llvm::IntegerType* bits = b_.getIntNTy(lanes_of(*lanes));
    test->setOperand(1, llvm::ConstantInt::getSigned(bits, expected->getSExtValue()));
    test->setOperand(0, b_.CreateBitCast(b_.CreateIsNeg(lanes), bits));
    user.eraseFromParent();
    return true;
  }

  Value* widen(Instruction& mask) {
    b_.SetInsertPoint(is_logic(mask) ? &mask : mask.getNextNode());
    if (Value* flag = is_logic(mask) ? nullptr : llvm::getSplatValue(&mask)) {
      return b_.CreateVectorSplat(lanes_of(mask), b_.CreateSExt(flag, b_.getInt32Ty()));
    }
    if (!is_logic(mask)) return b_.CreateSExt(&mask, wide_type(mask));
    if (llvm::isa<PHINode>(mask)) return b_.CreatePHI(wide_type(mask), mask.getNumOperands());
    Value* first = mask.getOperand(0);
    if (llvm::isa<llvm::FreezeInst>(mask)) return b_.CreateFreeze(wide(first));
    Value* second = wide(mask.getOperand(1));
    if (mask.isBitwiseLogicOp())
      return b_.CreateBinOp(static_cast<Instruction::BinaryOps>(mask.getOpcode()), wide(first), second);
    return b_.CreateSelect(is_mask(*first) ? b_.CreateIsNeg(wide(first)) : first, second,
                           wide(mask.getOperand(2)));
  }

  void connect(Instruction& mask) {
    if (auto* phi = llvm::dyn_cast<PHINode>(&mask)) {
      for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i) {
        llvm::cast<PHINode>(wide(phi))->addIncoming(wide(phi->getIncomingValue(i)), phi->getIncomingBlock(i));
      }
    }
    for (llvm::Use& use : llvm::make_early_inc_range(mask.uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      const bool is_widened = masks_.contains(user) && is_logic(*user);
      if (is_widened || (!is_logic(mask) && user->getParent() == mask.getParent())) continue;
      if (shorten_test(*user, wide(&mask))) continue;
      b_.SetInsertPoint(user);
      use.set(b_.CreateIsNeg(wide(&mask)));
    }
  }

  llvm::IRBuilder<> b_;
  unsigned register_lanes_;
  llvm::SetVector<Instruction*> masks_;
  llvm::DenseMap<Value*, Value*> wide_;
};

}  // namespace

void widen_masks(llvm::Function& function, unsigned register_bytes) {
  pack_bits_where_used(function);
  const Widener widener(function, register_bytes);
}

}  // namespace kw::codegen::cpu
