// What a step tells the runtime: failed checks and prints.
#include <cstddef>
#include <cstdlib>

#include "codegen/cpu/step_emitter.hpp"
#include "image/cpu_abi.hpp"

namespace kw::codegen::cpu {

using image::cpu::Fault;
using image::cpu::Launch;
using llvm::Value;

void StepEmitter::fail_if_any(const ir::Op& op, Value* failing) {
  const bool is_vector = failing->getType()->isVectorTy();
  if (is_vector) failing = b_.both(mask_, failing);
  llvm::BasicBlock* failed = b_.new_block("failed");
  llvm::BasicBlock* passed = b_.new_block("passed");
  b_.branch(is_vector ? b_.any(failing) : failing, failed, passed, Odds::unlikely);

  b_.SetInsertPoint(failed);
  Value* lane = b_.first_lane(is_vector ? failing : mask_);
  const auto of_lane = [&](ir::Value value) -> Value* {
    if (op.code == ir::Opcode::check) return b_.getInt64(0);
    return shape(value).is_uniform() ? base(value) : b_.pick(vector(value), lane);
  };
  b_.CreateStore(b_.getInt64(op.origin.site), b_.at(in_.fault, offsetof(Fault, site)));
  b_.CreateStore(of_lane(op.operands.front()), b_.at(in_.fault, offsetof(Fault, index)));
  b_.CreateStore(of_lane(op.operands.back()), b_.at(in_.fault, offsetof(Fault, count)));
  const StepInputs::Triple item{b_.CreateAdd(in_.global_id[0], lane),
                                b_.CreateAdd(in_.global_id[1], b_.getInt64(op.origin.row)), in_.global_id[2]};
  for (const auto [axis, id] : llvm::enumerate(item))
    b_.CreateStore(id, b_.at(in_.fault, offsetof(Fault, item) + axis * sizeof(std::uint64_t)));
  b_.CreateRet(b_.getInt32(step_faulted));
  b_.SetInsertPoint(passed);
}

void StepEmitter::emit_check(const ir::Op& op) {
  if (op.code == ir::Opcode::check) {
    plan_.note(op, shape(op.operands[0]).is_uniform() ? Note::check_per_vector : Note::check_per_lane);
    return fail_if_any(op, b_.CreateNot(narrowest(op.operands[0])));
  }
  const ir::Value index = op.operands[0];
  const ir::Value limit = op.operands[1];
  const auto check_each_lane = [&] { fail_if_any(op, b_.CreateICmpUGE(vector(index), vector(limit))); };
  constexpr std::int64_t max_stride = std::int64_t{1} << 40U;
  const std::int64_t stride = shape(index).stride;
  if (!shape(limit).is_uniform() || !shape(index).is_affine() || stride > max_stride ||
      stride < -max_stride) {
    plan_.note(op, Note::check_per_lane);
    const ir::Op& made = *plan_.definitions[index];
    const bool is_extended = made.code == ir::Opcode::sext || made.code == ir::Opcode::zext;
    if (!is_extended || !shape(limit).is_uniform() || plan_.kernel.types[made.operands[0]] != ir::Type::i32 ||
        !is_at_hand(made.operands[0])) {
      return check_each_lane();
    }
    // Half as many registers clear any index below 2^31.
    Value* narrow_limit = b_.least(base(limit), b_.getInt64(std::uint64_t{1} << 31U));
    Value* suspects =
        b_.CreateICmpUGE(vector(made.operands[0]), b_.splat(b_.CreateTrunc(narrow_limit, b_.getInt32Ty())));
    return b_.when(b_.any(b_.both(mask_, suspects)), Odds::unlikely, check_each_lane);
  }
  plan_.note(op, Note::check_per_vector);
  if (shape(index).is_uniform()) return fail_if_any(op, b_.CreateICmpUGE(base(index), base(limit)));

  // One scalar test clears the whole vector. If it fails, the lanes outside may still all be inactive.
  Value* reach = b_.getInt64(std::abs(stride) * (b_.lanes() - 1));
  Value* lowest = stride < 0 ? b_.CreateSub(base(index), reach) : base(index);
  Value* inside =
      b_.CreateICmpULT(lowest, b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, base(limit), reach));
  b_.when(b_.CreateNot(b_.both(guard(index), inside)), Odds::unlikely, check_each_lane);
}

void StepEmitter::emit_print(const ir::Op& op) {
  Value* words = b_.new_slot(llvm::ArrayType::get(b_.getInt64Ty(), op.operands.size()));
  std::vector<Value*> inputs;
  inputs.reserve(op.operands.size());
  for (const ir::Value operand : op.operands) inputs.push_back(narrowest(operand));
  b_.for_each_lane(mask_, inputs, nullptr, [&](llvm::ArrayRef<Value*> lane) {
    for (std::size_t i = 0; i < lane.size(); ++i)
      b_.CreateStore(lane[i], b_.at(words, i * sizeof(std::uint64_t)));
    const auto member = [&](std::size_t offset) {
      return b_.CreateLoad(b_.getPtrTy(), b_.at(in_.launch, offset));
    };
    auto* signature =
        llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy(), b_.getInt64Ty(), b_.getPtrTy()}, false);
    return b_.CreateCall(signature, member(offsetof(Launch, print)),
                         {member(offsetof(Launch, print_context)), b_.getInt64(op.origin.site), words});
  });
}

}  // namespace kw::codegen::cpu
