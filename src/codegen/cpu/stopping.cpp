// How running code notices that its launch was abandoned. passes/pacing.hpp decides where it looks.
#include "codegen/cpu/stopping.hpp"

#include <cstddef>

#include "codegen/cpu/step_emitter.hpp"
#include "image/cpu_abi.hpp"

namespace kw::codegen::cpu {

using llvm::BasicBlock;
using llvm::Value;

void give_up_if_abandoned(VectorBuilder& b, const StepInputs& in, std::uint64_t reasons,
                          const std::function<void()>& leave) {
  BasicBlock* abandoned = b.new_block("abandoned");
  BasicBlock* wanted = b.new_block("wanted");
  // The low byte alone makes the shortest instruction.
  Value* flags = b.CreateLoad(b.getInt8Ty(), b.at(in.launch, offsetof(image::cpu::Launch, is_abandoned)),
                              /*isVolatile=*/true);
  b.branch(b.CreateIsNotNull(b.CreateAnd(flags, reasons)), abandoned, wanted, VectorBuilder::Odds::unlikely);
  b.SetInsertPoint(abandoned);
  b.CreateStore(b.getInt64(image::cpu::abandoned_site), b.at(in.fault, offsetof(image::cpu::Fault, site)));
  leave();
  b.SetInsertPoint(wanted);
}

void StepEmitter::return_if_abandoned(std::uint64_t reasons) {
  give_up_if_abandoned(b_, in_, reasons, [&] { b_.CreateRet(b_.getInt32(step_faulted)); });
}

void StepEmitter::look_between_steps(passes::Pace::Looks looks) {
  using enum passes::Pace::Looks;
  if (looks != at_each_step && looks != while_waiting) return;
  // The item that holds a lock may have failed.
  return_if_abandoned(image::cpu::on_request | (looks == while_waiting ? image::cpu::after_fault : 0));
  // This becomes no code. Were the look first or last in the loop, LLVM would take it for the loop's own
  // test, and then hoist no load that comes after the real one.
  b_.CreateIntrinsic(llvm::Intrinsic::sideeffect, {}, {});
}

Value* StepEmitter::is_short_of(const passes::LoopTest& test, Value* counter, Value* limit) {
  return b_.CreateICmp(predicate_of(test.comparison()), test.rises ? counter : limit,
                       test.rises ? limit : counter);
}

Value* StepEmitter::limit_of(const passes::LoopTest& test) {
  const ir::Op& limit = *plan_.definitions[test.limit];
  // A constant may stand inside the loop.
  if (limit.code == ir::Opcode::constant) return llvm::ConstantInt::get(type_of(test.limit), limit.immediate);
  return base(test.limit);
}

/// It may also be true of a counter that starts past its limit.
Value* StepEmitter::outlasts_strip(const passes::Strips& strips, Value* counter) {
  Value* limit = limit_of(strips.test);
  Value* distance = strips.test.rises ? b_.CreateSub(limit, counter) : b_.CreateSub(counter, limit);
  return b_.CreateICmpUGT(distance, llvm::ConstantInt::get(limit->getType(), strips.length));
}

StepEmitter::Strip StepEmitter::begin_strip(const ir::Op& loop, const passes::Strips& strips) {
  const passes::LoopTest& test = strips.test;
  Strip strip{.plan = &strips, .counter = loop.parameters[test.counter], .start = b_.new_block("strip")};
  BasicBlock* before = b_.GetInsertBlock();
  b_.CreateBr(strip.start);
  b_.SetInsertPoint(strip.start);
  if (open_.back().arrived != nullptr) {
    mask_ = strip.running = b_.CreatePHI(mask_->getType(), 2);
    strip.running->addIncoming(open_.back().entry_mask, before);
  }

  Value* limit = limit_of(test);
  Value* counter = b_.CreateLoad(limit->getType(), slots_[strip.counter].base);
  const VectorBuilder::Emit part = [&] {
    return_if_abandoned(image::cpu::on_request);
    Value* length = llvm::ConstantInt::get(limit->getType(), strips.length);
    return b_.CreateSelect(is_short_of(test, counter, limit),
                           test.rises ? b_.CreateAdd(counter, length) : b_.CreateSub(counter, length), limit);
  };
  strip.end = b_.choose(outlasts_strip(strips, counter), Odds::unlikely, part, [&] { return limit; });
  return strip;
}

void StepEmitter::emit_strip_test(const Strip& strip, BasicBlock* leaves, BasicBlock* stays) {
  const passes::LoopTest& test = strip.plan->test;
  Value* others = b_.getTrue();
  for (const auto [condition, must_hold] : strip.plan->other_conditions) {
    Value* value = base(condition->result());
    others = b_.both(others, must_hold ? value : b_.CreateNot(value));
  }
  BasicBlock* ended = b_.new_block("ended");
  b_.branch(b_.both(others, is_short_of(test, base(strip.counter), strip.end)), stays, ended);
  b_.SetInsertPoint(ended);
  // Nothing with an effect has run in this step, so the next strip can take it from the start.
  Value* has_more = b_.CreateAnd(b_.CreateNot(is_short_of(test, base(strip.counter), strip.end)),
                                 is_short_of(test, base(strip.counter), limit_of(test)));
  b_.branch(has_more, strip.start, leaves, Odds::unlikely);
  if (strip.running != nullptr) strip.running->addIncoming(mask_, ended);
}

}  // namespace kw::codegen::cpu
