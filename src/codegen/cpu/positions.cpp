// Comparisons and conversions of 64-bit positions. Vector units are slow at both, or lack them.
#include "codegen/cpu/step_emitter.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;

/// Null unless a run of consecutive numbers is compared with one number.
Value* StepEmitter::compare_ramp(const ir::Op& op) {
  const std::size_t side = shape(op.operands[0]).is_uniform() ? 1 : 0;
  const ir::Value ramp = op.operands[side];
  const ir::Value limit = op.operands[1 - side];
  if (plan_.kernel.types[ramp] != ir::Type::i64 || !shape(ramp).is_affine() || shape(ramp).stride != 1 ||
      !shape(limit).is_uniform()) {
    return nullptr;
  }
  const llvm::CmpInst::Predicate predicate = predicate_of(op.code);
  const auto below = llvm::CmpInst::isSigned(predicate) ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT;
  Value* first = base(ramp);
  Value* lanes = b_.getInt64(b_.lanes());
  const VectorBuilder::Emit by_lane_number = [&] {
    Value* lane = b_.least(b_.CreateSub(base(limit), first), lanes);
    lane = b_.CreateSelect(b_.CreateICmp(below, base(limit), first), b_.getInt32(-1),
                           b_.CreateTrunc(lane, b_.getInt32Ty()));
    std::array<Value*, 2> operands{b_.splat(lane), b_.splat(lane)};
    operands.at(side) = b_.ramp(b_.getInt32Ty(), 1);
    return b_.CreateICmp(llvm::ICmpInst::getSignedPredicate(predicate), operands[0], operands[1]);
  };
  const Opcode source = plan_.definitions[ramp]->code;
  if (source == Opcode::global_id || source == Opcode::local_id) return by_lane_number();
  Value* does_not_wrap = b_.CreateICmp(below, first, b_.CreateAdd(first, lanes));
  return b_.choose(b_.both(guard(ramp), does_not_wrap), Odds::likely, by_lane_number,
                   [&] { return compute_vector(op); });
}

/// Null unless an affine value is converted to a float.
Value* StepEmitter::convert_ramp(const ir::Op& op) {
  constexpr std::int64_t max_stride = 1 << 20;
  const ir::Value ramp = op.operands[0];
  if ((op.code != Opcode::signed_to_float && op.code != Opcode::unsigned_to_float) ||
      plan_.kernel.types[ramp] != ir::Type::i64 || !shape(ramp).is_affine() || shape(ramp).stride < 0 ||
      shape(ramp).stride > max_stride) {
    return nullptr;
  }
  // Doubles hold these numbers exactly, so the result is rounded only once.
  Value* is_small = b_.CreateICmpULT(base(ramp), b_.getInt64(std::uint64_t{1} << 52U));
  const VectorBuilder::Emit through_doubles = [&] {
    const llvm::IRBuilderBase::FastMathFlagGuard restore(b_);
    b_.clearFastMathFlags();
    Value* steps =
        b_.CreateSIToFP(b_.ramp(b_.getInt64Ty(), shape(ramp).stride), b_.vector_of(b_.getDoubleTy()));
    Value* sums = b_.CreateFAdd(b_.splat(b_.CreateSIToFP(base(ramp), b_.getDoubleTy())), steps);
    return b_.CreateFPCast(sums, b_.vector_of(type_of(op.result())));
  };
  return b_.choose(b_.both(guard(ramp), is_small), Odds::likely, through_doubles,
                   [&] { return compute_vector(op); });
}

}  // namespace kw::codegen::cpu
