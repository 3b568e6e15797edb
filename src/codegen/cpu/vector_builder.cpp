#include "codegen/cpu/vector_builder.hpp"

#include <llvm/IR/MDBuilder.h>

namespace kw::codegen::cpu {

using llvm::BasicBlock;
using llvm::Value;

llvm::Type* llvm_type(llvm::LLVMContext& context, ir::Type type) {
  if (type == ir::Type::ptr) return llvm::PointerType::getUnqual(context);
  if (ir::is_integer(type)) return llvm::Type::getIntNTy(context, ir::bit_width(type));
  return type == ir::Type::f32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

VectorBuilder::VectorBuilder(llvm::Function& function, unsigned lanes)
    : IRBuilder(function.getContext()), function_(function), lanes_(lanes) {
  SetInsertPoint(new_block("entry"));
}

llvm::AllocaInst* VectorBuilder::new_slot(llvm::Type* type) {
  BasicBlock& entry = function_.getEntryBlock();
  return IRBuilder(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Constant* VectorBuilder::ramp(llvm::Type* element, std::int64_t stride) {
  std::vector<llvm::Constant*> steps;
  steps.reserve(lanes_);
  for (std::uint64_t lane = 0; lane < lanes_; ++lane)
    steps.push_back(llvm::ConstantInt::get(element, lane * stride));
  return llvm::ConstantVector::get(steps);
}

llvm::Constant* VectorBuilder::first_lanes(unsigned count) {
  std::vector<llvm::Constant*> flags(lanes_, getFalse());
  std::fill_n(flags.begin(), count, getTrue());
  return llvm::ConstantVector::get(flags);
}

unsigned VectorBuilder::known_first_lanes(Value* mask) {
  for (unsigned count = 1; llvm::isa<llvm::Constant>(mask) && count <= lanes_; ++count) {
    if (mask == first_lanes(count)) return count;
  }
  return 0;
}

bool VectorBuilder::is_known_true(Value* flags) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(flags);
  return constant != nullptr && constant->isAllOnesValue();
}

Value* VectorBuilder::all(Value* mask) {
  return is_known_true(mask)
             ? getTrue()
             : CreateICmpEQ(mask_bits(mask), llvm::Constant::getAllOnesValue(getIntNTy(lanes_)));
}

Value* VectorBuilder::both(Value* a, Value* b) {
  if (is_known_true(a)) return b;
  return is_known_true(b) ? a : CreateAnd(a, b);
}

Value* VectorBuilder::lowest_bit(Value* bits) {
  return CreateBinaryIntrinsic(llvm::Intrinsic::cttz, CreateZExt(bits, getInt64Ty()), getTrue());
}

Value* VectorBuilder::last_lane(Value* mask) {
  Value* zeros =
      CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, CreateZExt(mask_bits(mask), getInt64Ty()), getTrue());
  return CreateSub(getInt64(63), zeros);
}

void VectorBuilder::branch(Value* condition, BasicBlock* if_true, BasicBlock* if_false, Odds odds) {
  llvm::MDBuilder metadata(getContext());
  llvm::MDNode* weights =
      odds == Odds::likely ? metadata.createLikelyBranchWeights() : metadata.createUnlikelyBranchWeights();
  CreateCondBr(condition, if_true, if_false, odds == Odds::even ? nullptr : weights);
}

Value* VectorBuilder::choose(Value* condition, Odds odds, const Emit& if_true, const Emit& if_false) {
  if (is_known_true(condition)) return if_true();
  BasicBlock* yes = new_block("yes");
  BasicBlock* no = new_block("no");
  BasicBlock* done = new_block("done");
  branch(condition, yes, no, odds);
  const auto emit = [&](BasicBlock* start, const Emit& arm) {
    SetInsertPoint(start);
    Value* value = arm();
    return std::pair(value, CreateBr(done)->getParent());
  };
  const auto [first, first_end] = emit(yes, if_true);
  const auto [second, second_end] = emit(no, if_false);
  SetInsertPoint(done);
  if (first == nullptr) return nullptr;
  llvm::PHINode* merged = CreatePHI(first->getType(), 2);
  merged->addIncoming(first, first_end);
  merged->addIncoming(second, second_end);
  return merged;
}

void VectorBuilder::when(Value* condition, Odds odds, const std::function<void()>& body) {
  const Emit run = [&] {
    body();
    return nullptr;
  };
  choose(condition, odds, run, [] { return nullptr; });
}

void VectorBuilder::repeat_while(const Emit& condition, const std::function<void()>& body) {
  BasicBlock* test = new_block("test");
  BasicBlock* again = new_block("again");
  BasicBlock* done = new_block("done");
  CreateBr(test);
  SetInsertPoint(test);
  branch(condition(), again, done);
  SetInsertPoint(again);
  body();
  CreateBr(test);
  SetInsertPoint(done);
}

void VectorBuilder::count(Value* first, Value* end, std::uint64_t step,
                          const std::function<void(Value*)>& body) {
  when(CreateICmpULT(first, end), Odds::even, [&] { count_from(first, end, step, body); });
}

void VectorBuilder::count_from(Value* first, Value* end, std::uint64_t step,
                               const std::function<void(Value*)>& body) {
  BasicBlock* before = GetInsertBlock();
  BasicBlock* loop = new_block("loop");
  BasicBlock* done = new_block("done");
  CreateBr(loop);
  SetInsertPoint(loop);
  llvm::PHINode* index = CreatePHI(getInt64Ty(), 2);
  body(index);
  Value* next = CreateNUWAdd(index, getInt64(step));
  index->addIncoming(first, before);
  index->addIncoming(next, GetInsertBlock());
  CreateCondBr(CreateICmpULT(next, end), loop, done);
  SetInsertPoint(done);
}

void VectorBuilder::count_few(Value* end, std::uint64_t step, const std::function<void(Value*)>& body) {
  count_from(getInt64(0), end, step, body);
  llvm::LLVMContext& context = getContext();
  llvm::MDNode* hints = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.licm.disable"))});
  hints->replaceOperandWith(0, hints);
  GetInsertBlock()->getSinglePredecessor()->getTerminator()->setMetadata(llvm::LLVMContext::MD_loop, hints);
}

Value* VectorBuilder::spill(Value* vector, std::size_t position) {
  while (spill_areas_.size() <= position) {
    spill_areas_.push_back(new_slot(llvm::ArrayType::get(getInt64Ty(), lanes_)));
    spill_areas_.back()->setAlignment(llvm::Align(16));
  }
  CreateAlignedStore(vector, spill_areas_[position], llvm::Align(16));
  return spill_areas_[position];
}

Value* VectorBuilder::pick(Value* vector, Value* lane) {
  llvm::Type* element = vector->getType()->getScalarType();
  return CreateLoad(element, CreateGEP(element, spill(vector, 0), lane));
}

VectorBuilder::ByLane VectorBuilder::unpack(Value* value, std::size_t area) {
  if (!value->getType()->isVectorTy()) return [value](unsigned) { return value; };
  llvm::Type* element = value->getType()->getScalarType();
  const unsigned bits = element->getScalarSizeInBits();
  if (bits >= 32) {
    return [this, element, lanes = spill(value, area)](unsigned lane) {
      return CreateLoad(element, CreateConstGEP1_64(element, lanes, lane), /*isVolatile=*/true);
    };
  }
  const unsigned per_word = std::min(64 / bits, lanes_);
  Value* words =
      CreateBitCast(value, llvm::FixedVectorType::get(getIntNTy(bits * per_word), lanes_ / per_word));
  return [=, this](unsigned lane) {
    Value* word = CreateFreeze(CreateExtractElement(words, lane / per_word));
    return CreateTrunc(CreateLShr(word, std::uint64_t{bits} * (lane % per_word)), element);
  };
}

Value* VectorBuilder::load_in_words(Value* value) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  const unsigned bits = value->getType()->getScalarSizeInBits();
  if (load == nullptr || bits >= 32 || bits * lanes_ % 64 != 0 ||
      llvm::isa<llvm::AllocaInst>(load->getPointerOperand()))
    return value;
  const InsertPointGuard restore(*this);
  SetInsertPoint(load);
  const unsigned count = bits * lanes_ / 64;
  Value* words = llvm::PoisonValue::get(llvm::FixedVectorType::get(getInt64Ty(), count));
  for (std::uint64_t word = 0; word < count; ++word) {
    // Volatile, so that a check and an access cannot end up with different reads.
    Value* address = CreateConstGEP1_64(getInt64Ty(), load->getPointerOperand(), word);
    words = CreateInsertElement(
        words, CreateAlignedLoad(getInt64Ty(), address, any_alignment, /*isVolatile=*/true), word);
  }
  Value* lanes = CreateBitCast(words, value->getType());
  load->replaceAllUsesWith(lanes);
  return lanes;
}

Value* VectorBuilder::for_each_lane(Value* mask, llvm::ArrayRef<Value*> inputs, Value* results,
                                    const std::function<Value*(llvm::ArrayRef<Value*>)>& body) {
  std::vector<Value*> areas;
  for (Value* input : inputs)
    areas.push_back(input->getType()->isVectorTy() ? spill(input, areas.size()) : nullptr);
  Value* result_area = results != nullptr ? spill(results, areas.size()) : nullptr;
  Value* all_bits = CreateZExt(mask_bits(mask), getInt64Ty());
  BasicBlock* before = GetInsertBlock();
  BasicBlock* loop = new_block("lane");
  BasicBlock* done = new_block("done");
  CreateBr(loop);

  SetInsertPoint(loop);
  llvm::PHINode* bits = CreatePHI(getInt64Ty(), 2);
  Value* lane = lowest_bit(bits);
  std::vector<Value*> scalars;
  for (Value* input : inputs) {
    llvm::Type* element = input->getType()->getScalarType();
    Value* area = areas[scalars.size()];
    scalars.push_back(area != nullptr ? CreateLoad(element, CreateGEP(element, area, lane)) : input);
  }
  Value* result = body(scalars);
  if (results != nullptr) CreateStore(result, CreateGEP(result->getType(), result_area, lane));
  Value* rest = CreateAnd(bits, CreateSub(bits, getInt64(1)));
  bits->addIncoming(all_bits, before);
  bits->addIncoming(rest, GetInsertBlock());
  CreateCondBr(CreateIsNotNull(rest), loop, done);

  SetInsertPoint(done);
  return results != nullptr ? CreateAlignedLoad(results->getType(), result_area, llvm::Align(16)) : nullptr;
}

}  // namespace kw::codegen::cpu
