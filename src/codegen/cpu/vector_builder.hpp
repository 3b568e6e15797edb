#pragma once

#include <cstdint>
#include <functional>

#include <llvm/IR/IRBuilder.h>

#include "ir/op.hpp"

namespace kw::codegen::cpu {

llvm::Type* llvm_type(llvm::LLVMContext& context, ir::Type type);

/// A cast pointer may be misaligned, and unaligned instructions cost nothing more.
inline constexpr llvm::Align any_alignment;

/// LLVM's builder, with the idioms of code that works on a vector of lanes.
class VectorBuilder : public llvm::IRBuilder<> {
 public:
  using Value = llvm::Value;
  using Emit = std::function<Value*()>;
  using ByLane = std::function<Value*(unsigned)>;
  enum class Odds : std::uint8_t { even, likely, unlikely };

  /// Starts the function's entry block.
  VectorBuilder(llvm::Function& function, unsigned lanes);

  [[nodiscard]] unsigned lanes() const { return lanes_; }
  [[nodiscard]] llvm::Function& function() const { return function_; }

  llvm::Type* scalar_type(ir::Type type) { return llvm_type(getContext(), type); }
  [[nodiscard]] llvm::VectorType* vector_of(llvm::Type* element) const {
    return llvm::FixedVectorType::get(element, lanes_);
  }
  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(getContext(), name, &function_);
  }
  llvm::AllocaInst* new_slot(llvm::Type* type);
  Value* read(llvm::AllocaInst* slot) { return CreateLoad(slot->getAllocatedType(), slot); }
  Value* at(Value* pointer, Value* bytes) { return CreateGEP(getInt8Ty(), pointer, bytes); }
  Value* at(Value* pointer, std::uint64_t bytes) { return at(pointer, getInt64(bytes)); }

  Value* least(Value* a, Value* b) { return CreateBinaryIntrinsic(llvm::Intrinsic::umin, a, b); }

  Value* splat(Value* scalar) { return CreateVectorSplat(lanes_, scalar); }
  /// 0, stride, 2 * stride and so on.
  llvm::Constant* ramp(llvm::Type* element, std::int64_t stride);

  llvm::Constant* every_lane() { return llvm::Constant::getAllOnesValue(vector_of(getInt1Ty())); }
  llvm::Constant* first_lanes(unsigned count);
  /// The count, if the mask is known to be `first_lanes` of one; otherwise 0.
  unsigned known_first_lanes(Value* mask);
  static bool is_known_true(Value* flags);
  Value* any(Value* mask) { return CreateIsNotNull(mask_bits(mask)); }
  Value* all(Value* mask);
  /// `and`, without an instruction when one side is known to be true.
  Value* both(Value* a, Value* b);
  Value* first_lane(Value* mask) { return lowest_bit(mask_bits(mask)); }
  Value* last_lane(Value* mask);
  /// Like extractelement, for which LLVM would take new stack space at every use.
  Value* pick(Value* vector, Value* lane);
  /// Gives lanes as scalars, until the next use of that area of the stack. Loading them back, or
  /// shifting narrow ones out of words, is faster than extracting each.
  ByLane unpack(Value* value, std::size_t area = 0);
  /// If the value is a load of narrow lanes, replaces it by loads of the words that `unpack` takes apart.
  Value* load_in_words(Value* value);

  void branch(Value* condition, llvm::BasicBlock* if_true, llvm::BasicBlock* if_false,
              Odds odds = Odds::even);
  /// Emits only the first arm if the condition is known. Both arms return null, or values of one type.
  Value* choose(Value* condition, Odds odds, const Emit& if_true, const Emit& if_false);
  void when(Value* condition, Odds odds, const std::function<void()>& body);
  void repeat_while(const Emit& condition, const std::function<void()>& body);
  /// Runs `body` for `first`, `first + step` and so on while that is below `end`.
  void count(Value* first, Value* end, std::uint64_t step, const std::function<void(Value*)>& body);
  /// The same, where `first` is known to be below `end`.
  void count_from(Value* first, Value* end, std::uint64_t step, const std::function<void(Value*)>& body);
  /// The same from 0, for a loop that mostly runs once. Hoisting out of it would only make its rare paths run
  /// every time.
  void count_few(Value* end, std::uint64_t step, const std::function<void(Value*)>& body);

  /// A scalar loop over the lanes of a mask that is not empty. `body` gets that lane of each input; what it
  /// returns, if `results` is not null, replaces that lane of `results`.
  Value* for_each_lane(Value* mask, llvm::ArrayRef<Value*> inputs, Value* results,
                       const std::function<Value*(llvm::ArrayRef<Value*>)>& body);

 private:
  Value* mask_bits(Value* mask) { return CreateBitCast(mask, getIntNTy(lanes_)); }
  Value* lowest_bit(Value* bits);
  Value* spill(Value* vector, std::size_t position);

  llvm::Function& function_;
  unsigned lanes_;
  std::vector<llvm::AllocaInst*> spill_areas_;
};

}  // namespace kw::codegen::cpu
