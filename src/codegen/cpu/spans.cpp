#include "codegen/cpu/spans.hpp"

namespace kw::codegen::cpu {
namespace {

using llvm::Value;

/// How many of the `count` vectors from `first` on can be proved together. It tries all, then all but the
/// last, then one, which settles a row with borders in few proofs, and then bisects.
Value* longest_span(VectorBuilder& b, Value* first, Value* count, const SpanCode& code) {
  llvm::AllocaInst* passed = b.new_slot(b.getInt64Ty());
  llvm::AllocaInst* failed = b.new_slot(b.getInt64Ty());
  Value* one = b.getInt64(1);
  b.CreateStore(b.getInt64(0), passed);
  b.CreateStore(b.CreateAdd(count, one), failed);
  b.repeat_while([&] { return b.CreateICmpUGT(b.CreateSub(b.read(failed), b.read(passed)), one); },
                 [&] {
                   Value* good = b.read(passed);
                   Value* bad = b.read(failed);
                   Value* guess =
                       b.CreateSelect(b.CreateIsNull(good), one, b.CreateLShr(b.CreateAdd(good, bad), 1));
                   guess = b.CreateSelect(b.CreateICmpUGE(bad, count), b.CreateSub(bad, one), guess);
                   Value* passes = code.proves(first, b.CreateMul(guess, b.getInt64(b.lanes())));
                   b.CreateStore(b.CreateSelect(passes, guess, good), passed);
                   b.CreateStore(b.CreateSelect(passes, bad, guess), failed);
                 });
  return b.read(passed);
}

}  // namespace

void emit_spans(VectorBuilder& b, Value* whole, Value* width, const SpanCode& code) {
  Value* zero = b.getInt64(0);
  llvm::AllocaInst* position = b.new_slot(b.getInt64Ty());
  // The general body's share grows with each failure in a row, so that a hopeless proof costs little.
  llvm::AllocaInst* failed_vectors = b.new_slot(b.getInt64Ty());
  b.CreateStore(zero, position);
  b.CreateStore(zero, failed_vectors);
  const auto run_span = [&] {
    Value* lanes = b.getInt64(b.lanes());
    Value* first = b.read(position);
    Value* left = b.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, whole, first);
    Value* proven = longest_span(b, first, b.CreateUDiv(left, lanes), code);
    Value* middle = b.CreateAdd(first, b.CreateMul(proven, lanes));
    code.run_fast(first, middle);

    Value* has_failed = b.CreateIsNull(proven);
    Value* vectors =
        b.CreateSelect(has_failed, b.CreateAdd(b.CreateLShr(b.read(failed_vectors), 1), b.getInt64(1)), zero);
    b.CreateStore(b.CreateSelect(has_failed, b.CreateAdd(b.read(failed_vectors), vectors), zero),
                  failed_vectors);
    Value* end = b.least(b.CreateAdd(middle, b.CreateMul(vectors, lanes)), width);
    end = b.CreateSelect(b.CreateICmpUGE(middle, whole), width, end);
    code.run_general(middle, end);
    b.CreateStore(end, position);
  };
  b.repeat_while([&] { return b.CreateICmpULT(b.read(position), width); }, run_span);
}

}  // namespace kw::codegen::cpu
