// Control flow under masks. A jump to a split join leaves its lanes and values there, and the code goes on
// with the nearest lanes that are still waiting for their turn. Any other jump is an ordinary branch.
#include <algorithm>

#include <llvm/IR/Module.h>

#include "codegen/cpu/step_emitter.hpp"
#include "codegen/cpu/width.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::BasicBlock;
using llvm::Value;

namespace {

/// Whether the arm is harmless under an empty mask, and cheaper than testing for one.
bool needs_no_test(const ir::Region& arm) {
  constexpr std::size_t max_ops = 6;
  return arm.size() <= max_ops && arm.back().code != Opcode::unreachable &&
         std::all_of(arm.begin(), arm.end() - 1,
                     [](const ir::Op& op) { return ir::has(op.code, ir::pure) && op.code != Opcode::math; });
}

llvm::FastMathFlags flags_for(MathMode mode) {
  llvm::FastMathFlags flags;
  flags.setAllowContract(mode != MathMode::strict);
  // Never "no NaN" or "no infinity": those make such values poison.
  flags.setAllowReassoc(mode == MathMode::fast);
  flags.setAllowReciprocal(mode == MathMode::fast);
  flags.setApproxFunc(mode == MathMode::fast);
  flags.setNoSignedZeros(mode == MathMode::fast);
  return flags;
}

}  // namespace

ir::Type passed_type(const ir::Parameter& parameter) {
  using Kind = ir::Layout::Kind;
  if (parameter.is_buffer || parameter.layout.kind > Kind::floating) return ir::Type::ptr;
  if (parameter.layout.kind == Kind::floating)
    return parameter.layout.size == 4 ? ir::Type::f32 : ir::Type::f64;
  return ir::integer_of_size(parameter.layout.size);
}

Step emit_step(llvm::Module& module, const Plan& plan, bool is_full) {
  llvm::LLVMContext& context = module.getContext();
  // Each input first gets a placeholder of its type.
  const auto of_type = [&](ir::Type type) { return llvm::PoisonValue::get(llvm_type(context, type)); };
  Step step{.frame_bytes = plan.frame_bytes};
  StepInputs& in = step.inputs;
  in.launch = in.scratch = in.fault = in.frame = in.dynamic_shared = of_type(ir::Type::ptr);
  in.resume_point = of_type(ir::Type::i32);
  for (const ir::Parameter& parameter : plan.kernel.parameters)
    in.parameters.push_back(of_type(passed_type(parameter)));
  in.lengths.resize(in.parameters.size());
  in.is_diverted.assign(in.parameters.size(), of_type(ir::Type::boolean));

  std::vector<llvm::Type*> types;
  for (Value** input : in.all())
    types.push_back(*input != nullptr ? (*input)->getType() : llvm_type(context, ir::Type::i64));
  auto* signature = llvm::FunctionType::get(llvm_type(context, ir::Type::i32), types, false);
  step.function = llvm::Function::Create(signature, llvm::GlobalValue::InternalLinkage,
                                         "step." + plan.kernel.name, module);
  // Inside the driver's loops, all that a large step hoists would be live at once, and registers take
  // quadratic time to allocate.
  // One that updates a record does too little for each item to pay for a call.
  constexpr std::size_t largest_inlined_update = 3000;
  const bool is_apart =
      plan.updates_records ? ir::count_ops(plan.kernel.body) > largest_inlined_update : is_large(plan.kernel);
  step.function->addFnAttr(is_apart ? llvm::Attribute::NoInline : llvm::Attribute::AlwaysInline);
  unsigned position = 0;
  for (Value** input : in.all()) *input = step.function->getArg(position++);
  StepEmitter(plan, step).emit(is_full);
  return step;
}

StepEmitter::StepEmitter(const Plan& plan, Step& step)
    : plan_(plan),
      step_(step),
      in_(step.inputs),
      b_(*step.function, plan.lanes),
      values_(plan.kernel.types.size()),
      slots_(values_.size()) {
  b_.setFastMathFlags(flags_for(plan.kernel.math));
}

void StepEmitter::emit(bool is_full) {
  // The entry block runs again at each resumption, so what it computes is never saved.
  plan_.lines.locate(b_, plan_.kernel, plan_.kernel.location);
  locate_objects();
  mask_ = is_full ? b_.every_lane()
                  : b_.CreateICmpSLT(b_.ramp(b_.getInt32Ty(), 1),
                                     b_.splat(b_.CreateTrunc(in_.live_lanes, b_.getInt32Ty())));
  BasicBlock* start = b_.new_block("start");
  b_.CreateBr(start);
  b_.SetInsertPoint(start);

  if (plan_.updates_records) prefetch_for_later_item();
  const std::vector<ir::Value> no_results;
  const OpenJoin end = open_join(plan_.uniformity.exits[ir::function_label], no_results);
  emit_region(plan_.kernel.body);
  b_.SetInsertPoint(end.block);
  b_.CreateRet(b_.getInt32(step_finished));
}

void StepEmitter::emit_region(const ir::Region& region) {
  if (plan_.stretches && !is_in_stretch_) return emit_group_region(region);
  for (const ir::Op& op : region) emit_op(op);
}

void StepEmitter::emit_op(const ir::Op& op) {
  plan_.lines.locate(b_, plan_.kernel, op.location);
  if (ir::has(op.code, ir::convergent)) return emit_subgroup(op);
  switch (op.code) {
    case Opcode::load:
      return emit_load(op);
    case Opcode::store:
      return emit_store(op);
    case Opcode::atomic:
      return emit_atomic(op);
    case Opcode::fence:
      return emit_fence(op);
    case Opcode::check:
    case Opcode::check_index:
    case Opcode::check_step:
    case Opcode::check_part:
      return emit_check(op);
    case Opcode::print:
      return emit_print(op);
    case Opcode::exit:
    case Opcode::repeat:
      return emit_jump(op);
    case Opcode::unreachable:
      b_.CreateUnreachable();
      return;
    case Opcode::barrier:
      b_.CreateBr(step_.resume_blocks.emplace_back(b_.new_block("resume")));
      return b_.SetInsertPoint(step_.resume_blocks.back());
    case Opcode::branch:
    case Opcode::block:
    case Opcode::loop:
      open_join(plan_.uniformity.exits[op.label], op.results);
      if (op.code == Opcode::block) emit_region(op.regions[0]);
      if (op.code == Opcode::branch) emit_branch(op);
      if (op.code == Opcode::loop) emit_loop(op);
      close_join();
      return read_slots(op.results);
    default:
      return emit_computation(op);
  }
}

StepEmitter::OpenJoin StepEmitter::open_join(const passes::Join& facts,
                                             const std::vector<ir::Value>& receivers) {
  BasicBlock* block = b_.new_block("join");
  llvm::AllocaInst* arrived = facts.loses_lanes ? b_.new_slot(mask_->getType()) : nullptr;
  if (arrived != nullptr) b_.CreateStore(llvm::Constant::getNullValue(mask_->getType()), arrived);
  make_slots(receivers, facts.blends);
  return open_.emplace_back(OpenJoin{&facts, &receivers, block, block, arrived, mask_});
}

void StepEmitter::close_join() {
  const OpenJoin join = open_.back();
  open_.pop_back();
  b_.SetInsertPoint(join.block);
  mask_ = join.arrived != nullptr ? b_.read(join.arrived) : join.entry_mask;
  if (join.arrived == nullptr || !join.facts->is_split) return;
  BasicBlock* onward = b_.new_block("onward");
  b_.branch(b_.any(mask_), onward, next_work());
  b_.SetInsertPoint(onward);
}

BasicBlock* StepEmitter::next_work() const {
  return std::find_if(open_.rbegin(), open_.rend(), [](const OpenJoin& join) { return join.facts->is_split; })
      ->next_work;
}

void StepEmitter::emit_jump(const ir::Op& op) {
  const passes::Join& facts =
      (op.code == Opcode::repeat ? plan_.uniformity.repeats : plan_.uniformity.exits)[op.label];
  const OpenJoin& target =
      *std::find_if(open_.rbegin(), open_.rend(), [&](const OpenJoin& join) { return join.facts == &facts; });
  write_slots(*target.receivers, op.operands, facts.blends);
  if (target.arrived != nullptr) b_.CreateStore(b_.CreateOr(mask_, b_.read(target.arrived)), target.arrived);
  b_.CreateBr(facts.is_split ? next_work() : target.block);
}

void StepEmitter::emit_branch(const ir::Op& op) {
  BasicBlock* second = b_.new_block("else");
  Value* const outer_mask = mask_;
  if (shape(op.operands[0]).is_uniform()) {
    BasicBlock* first = b_.new_block("then");
    if (strip_ && strip_->plan->branch == &op) {
      emit_strip_test(*strip_, first, second);
    } else {
      b_.branch(base(op.operands[0]), first, second);
    }
    for (BasicBlock* start : {first, second}) {
      b_.SetInsertPoint(start);
      mask_ = outer_mask;
      emit_region(op.regions[start == first ? 0 : 1]);
    }
    return;
  }
  const auto emit_arm = [&](const ir::Region& arm, Value* taken, BasicBlock* after) {
    open_.back().next_work = after;
    mask_ = b_.both(outer_mask, taken);
    if (!needs_no_test(arm)) {
      BasicBlock* start = b_.new_block("arm");
      b_.branch(b_.any(mask_), start, after);
      b_.SetInsertPoint(start);
    }
    emit_region(arm);
  };
  Value* condition = vector(op.operands[0]);
  emit_arm(op.regions[0], condition, second);
  b_.SetInsertPoint(second);
  emit_arm(op.regions[1], b_.CreateNot(condition), open_.back().block);
}

void StepEmitter::emit_loop(const ir::Op& op) {
  const passes::Pace& pace = plan_.paces[op.label];
  if (!pace.strips) return emit_steps(op, pace);
  // A group's own loop would run its stretches again at the start of each strip.
  const bool is_of_group = plan_.stretches && plan_.stretches->is_group_construct[op.label];
  if (is_of_group || !plan_.is_fast) return emit_steps(op, {.looks = passes::Pace::Looks::at_each_step});

  // Setting up a strip would show beside a few steps, so those get a copy of the loop without.
  BasicBlock* near = b_.new_block("near");
  BasicBlock* far = b_.new_block("far");
  Value* const mask = mask_;
  b_.branch(outlasts_strip(*pace.strips, base(op.operands[pace.strips->test.counter])), far, near);
  b_.SetInsertPoint(near);
  emit_steps(op, {});
  b_.SetInsertPoint(far);
  mask_ = mask;
  const passes::Explanation::Muted secondary(plan_.explanation);
  emit_steps(op, pace);
}

void StepEmitter::emit_steps(const ir::Op& op, const passes::Pace& pace) {
  const OpenJoin latch = open_join(plan_.uniformity.repeats[op.label], op.parameters);
  open_.back().is_repeat = true;
  write_slots(op.parameters, op.operands, false);
  strip_ = pace.strips ? std::optional(begin_strip(op, *pace.strips)) : std::nullopt;
  Value* const first_mask = mask_;
  BasicBlock* before = b_.GetInsertBlock();
  BasicBlock* header = b_.new_block("loop");
  b_.CreateBr(header);

  b_.SetInsertPoint(header);
  llvm::PHINode* running = latch.arrived != nullptr ? b_.CreatePHI(mask_->getType(), 2) : nullptr;
  if (running != nullptr) {
    mask_ = running;
    b_.CreateStore(llvm::Constant::getNullValue(mask_->getType()), latch.arrived);
  }
  read_slots(op.parameters);
  emit_region(op.regions[0]);
  close_join();
  look_between_steps(pace.looks);
  if (running != nullptr) {
    running->addIncoming(first_mask, before);
    running->addIncoming(mask_, b_.GetInsertBlock());
  }
  b_.CreateBr(header);
}

void StepEmitter::with_all_lanes_or(const std::function<void()>& unmasked,
                                    const std::function<void()>& masked) {
  Value* const mask = mask_;
  const VectorBuilder::Emit all = [&] {
    mask_ = b_.every_lane();
    unmasked();
    mask_ = mask;
    return nullptr;
  };
  b_.choose(b_.all(mask), Odds::even, all, [&] {
    const passes::Explanation::Muted secondary(plan_.explanation);
    masked();
    return nullptr;
  });
}

}  // namespace kw::codegen::cpu
