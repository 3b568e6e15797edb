// The halves of a 64-bit product of 32-bit numbers, as hashes and random number generators take them.
#include "codegen/cpu/step_emitter.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;

/// Null unless the operation takes such a half. Multiplying the even and the odd lanes where they lie spares
/// widening them and narrowing them again.
Value* StepEmitter::half_of_product(const ir::Op& op) {
  if (plan_.kernel.types[op.result()] != ir::Type::i32 || b_.lanes() == 1) return nullptr;
  const auto made = [&](ir::Value value) -> const ir::Op& { return *plan_.definitions[value]; };
  const ir::Op* product = &made(op.operands[0]);
  const bool is_high = (product->code == Opcode::lshr || product->code == Opcode::ashr) &&
                       made(product->operands[1]).code == Opcode::constant &&
                       made(product->operands[1]).immediate == 32;
  if (is_high) product = &made(product->operands[0]);
  if (product->code != Opcode::mul || (!is_high && plan_.use_counts[product->result()] == 1)) return nullptr;
  const auto is_narrow = [&](ir::Value value) {
    const ir::Op& factor = made(value);
    if (factor.code == Opcode::constant) return factor.immediate >> 32U == 0;
    return factor.code == Opcode::zext && plan_.kernel.types[factor.operands[0]] == ir::Type::i32 &&
           is_at_hand(factor.operands[0]);
  };
  if (!std::ranges::all_of(product->operands, is_narrow)) return nullptr;

  plan_.explanation.note(op.location, Note::product_in_halves);
  llvm::Type* pairs = llvm::FixedVectorType::get(b_.getInt64Ty(), b_.lanes() / 2);
  const auto in_pairs = [&](ir::Value value) {
    const ir::Op& factor = made(value);
    return b_.CreateBitCast(factor.code == Opcode::constant ? b_.splat(b_.getInt32(factor.immediate))
                                                            : vector(factor.operands[0]),
                            pairs);
  };
  Value* x = in_pairs(product->operands[0]);
  Value* y = in_pairs(product->operands[1]);
  Value* even = b_.CreateMul(b_.CreateAnd(x, 0xffffffff), b_.CreateAnd(y, 0xffffffff));
  Value* odd = b_.CreateMul(b_.CreateLShr(x, 32), b_.CreateLShr(y, 32));
  std::vector<int> picks;
  picks.reserve(b_.lanes());
  for (unsigned lane = 0; lane < b_.lanes(); ++lane)
    picks.push_back(static_cast<int>(lane - lane % 2 + (is_high ? 1 : 0) + lane % 2 * b_.lanes()));
  llvm::Type* lanes = b_.vector_of(b_.getInt32Ty());
  return b_.CreateShuffleVector(b_.CreateBitCast(even, lanes), b_.CreateBitCast(odd, lanes), picks);
}

}  // namespace kw::codegen::cpu
