// The loops around a step: over groups, over the rounds between barriers, and over the vectors of a group.
#include <cstddef>

#include <llvm/IR/Module.h>

#include "codegen/cpu/step.hpp"
#include "codegen/cpu/subgroups.hpp"
#include "codegen/cpu/vector_builder.hpp"
#include "image/cpu_abi.hpp"

namespace kw::codegen::cpu {
namespace {

using image::cpu::Argument;
using image::cpu::Launch;
using llvm::BasicBlock;
using llvm::Value;
using Odds = VectorBuilder::Odds;

class DriverEmitter {
 public:
  DriverEmitter(llvm::Function& run, const Plan& plan, llvm::Function* full_step, llvm::Function* masked_step)
      : plan_(plan),
        b_(run, plan.lanes),
        full_step_(full_step),
        masked_step_(masked_step),
        faulted_(b_.new_block("faulted")) {}

  void emit() {
    llvm::Function& run = b_.function();
    plan_.lines.locate(b_, plan_.kernel, plan_.kernel.location);
    in_.launch = run.getArg(0);
    in_.frame = in_.scratch = run.getArg(3);
    in_.fault = run.getArg(4);
    in_.resume_point = b_.getInt32(0);
    read_launch();
    b_.count(run.getArg(1), run.getArg(2), 1, [&](Value* group) { emit_group(group); });
    b_.CreateRet(b_.getInt64(0));
    b_.SetInsertPoint(faulted_);
    if (plan_.needs.observes_subgroups) locate_flat_fault(b_, in_);
    b_.CreateRet(b_.getInt64(1));
  }

 private:
  Value* word(Value* record, std::size_t offset) {
    return b_.CreateLoad(b_.getInt64Ty(), b_.at(record, offset));
  }
  Value* pointer(Value* record, std::size_t offset) {
    return b_.CreateLoad(b_.getPtrTy(), b_.at(record, offset));
  }

  void read_launch() {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t offset = axis * sizeof(std::uint64_t);
      in_.global_size[axis] = word(in_.launch, offsetof(Launch, items) + offset);
      in_.group_size[axis] = word(in_.launch, offsetof(Launch, group_size) + offset);
      in_.group_count[axis] = word(in_.launch, offsetof(Launch, group_count) + offset);
    }
    Value* arguments = pointer(in_.launch, offsetof(Launch, arguments));
    for (const ir::Parameter& parameter : plan_.kernel.parameters) {
      Value* argument = b_.at(arguments, in_.parameters.size() * sizeof(Argument));
      Value* data = pointer(argument, offsetof(Argument, data));
      const ir::Type type = passed_type(parameter);
      in_.parameters.push_back(type == ir::Type::ptr ? data : b_.CreateLoad(b_.scalar_type(type), data));
      in_.lengths.push_back(word(argument, offsetof(Argument, length)));
    }
    // The same sum as image::cpu::scratch_bytes.
    Value* per_row = b_.CreateUDiv(b_.CreateAdd(in_.group_size[0], b_.getInt64(plan_.lanes - 1)),
                                   b_.getInt64(plan_.lanes));
    Value* vectors = b_.CreateMul(per_row, b_.CreateMul(in_.group_size[1], in_.group_size[2]));
    first_frame_ = b_.at(in_.scratch, plan_.fixed_scratch_bytes);
    in_.dynamic_shared = b_.at(first_frame_, b_.CreateMul(vectors, b_.getInt64(plan_.frame_bytes)));
    in_.dynamic_shared_bytes = word(in_.launch, offsetof(Launch, dynamic_shared_bytes));
  }

  void emit_group(Value* group) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      in_.group_id[axis] = axis < 2 ? b_.CreateURem(group, in_.group_count[axis]) : group;
      if (axis < 2) group = b_.CreateUDiv(group, in_.group_count[axis]);
      origin_[axis] = b_.CreateMul(in_.group_id[axis], in_.group_size[axis]);
      extent_[axis] = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, in_.group_size[axis],
                                               b_.CreateSub(in_.global_size[axis], origin_[axis]));
    }
    if (plan_.needs.observes_subgroups) lay_group_flat(b_, in_, origin_, extent_);
    // No group sees what another group, or another launch, left behind.
    if (plan_.shared_bytes != 0)
      b_.CreateMemSet(in_.scratch, b_.getInt8(0), plan_.shared_bytes, llvm::Align(line_bytes));
    if (llvm::is_contained(llvm::map_range(plan_.kernel.objects, std::mem_fn(&ir::Object::space)),
                           ir::Space::dynamic_shared)) {
      b_.CreateMemSet(in_.dynamic_shared, b_.getInt8(0), in_.dynamic_shared_bytes, llvm::Align(line_bytes));
    }
    if (plan_.needs.has_barriers) {
      emit_rounds();
    } else {
      for_each_vector([&](llvm::Function* step) { call(step); });
    }
  }

  /// Each round takes every vector that has not finished to its next barrier.
  void emit_rounds() {
    plan_.explanation.note(Note::barriers_as_suspensions);
    llvm::AllocaInst* is_first_round = b_.new_slot(b_.getInt1Ty());
    llvm::AllocaInst* has_waiting = b_.new_slot(b_.getInt1Ty());
    llvm::AllocaInst* next_frame = b_.new_slot(b_.getPtrTy());
    BasicBlock* round = b_.new_block("round");
    BasicBlock* done = b_.new_block("done");
    b_.CreateStore(b_.getTrue(), is_first_round);
    b_.CreateBr(round);

    b_.SetInsertPoint(round);
    b_.CreateStore(b_.getFalse(), has_waiting);
    b_.CreateStore(first_frame_, next_frame);
    for_each_vector([&](llvm::Function* step) {
      in_.frame = b_.read(next_frame);
      b_.CreateStore(b_.at(in_.frame, plan_.frame_bytes), next_frame);
      in_.resume_point =
          b_.CreateSelect(b_.read(is_first_round), b_.getInt32(0), b_.CreateLoad(b_.getInt32Ty(), in_.frame));
      b_.when(b_.CreateIsNotNeg(in_.resume_point), Odds::likely, [&] {
        Value* next_point = call(step);
        b_.CreateStore(next_point, in_.frame);
        b_.CreateStore(b_.CreateOr(b_.read(has_waiting), b_.CreateIsNotNeg(next_point)), has_waiting);
      });
    });
    b_.CreateStore(b_.getFalse(), is_first_round);
    b_.branch(b_.read(has_waiting), round, done);
    b_.SetInsertPoint(done);
  }

  void for_each_along(std::size_t axis, Value* first, Value* end, const std::function<void()>& body) {
    b_.count(first, end, axis == 0 ? plan_.lanes : 1, [&](Value* local_id) {
      in_.local_id[axis] = local_id;
      in_.global_id[axis] = b_.CreateAdd(origin_[axis], local_id);
      body();
    });
  }

  void for_each_vector(const std::function<void(llvm::Function*)>& run) {
    Value* zero = b_.getInt64(0);
    Value* whole = full_step_ != nullptr ? b_.CreateAnd(extent_[0], ~std::uint64_t{plan_.lanes - 1}) : zero;
    const auto run_row_part = [&](llvm::Function* step, Value* first, Value* end) {
      if (step == nullptr) return;
      for_each_along(0, first, end, [&] {
        in_.live_lanes = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b_.CreateSub(end, in_.local_id[0]),
                                                  b_.getInt64(plan_.lanes));
        run(step);
      });
    };
    for_each_along(2, zero, extent_[2], [&] {
      for_each_along(1, zero, extent_[1], [&] {
        run_row_part(full_step_, zero, whole);
        run_row_part(masked_step_, whole, extent_[0]);
      });
    });
  }

  Value* call(llvm::Function* step) {
    std::vector<Value*> arguments;
    for (Value** input : in_.all()) arguments.push_back(*input);
    Value* outcome = b_.CreateCall(step, arguments);
    BasicBlock* onward = b_.new_block("onward");
    b_.branch(b_.CreateICmpEQ(outcome, b_.getInt32(step_faulted)), faulted_, onward, Odds::unlikely);
    b_.SetInsertPoint(onward);
    return outcome;
  }

  const Plan& plan_;
  VectorBuilder b_;
  llvm::Function* full_step_;
  llvm::Function* masked_step_;
  BasicBlock* faulted_;
  StepInputs in_;
  Value* first_frame_ = nullptr;
  /// The global id of the group's first item, and how many items it really has.
  StepInputs::Triple origin_{};
  StepInputs::Triple extent_{};
};

}  // namespace

llvm::Function* emit_driver(llvm::Module& module, const Plan& plan, llvm::Function* full_step,
                            llvm::Function* masked_step) {
  llvm::Type* word = llvm_type(module.getContext(), ir::Type::i64);
  llvm::Type* pointer = llvm_type(module.getContext(), ir::Type::ptr);
  auto* signature = llvm::FunctionType::get(word, {pointer, word, word, pointer, pointer}, false);
  // The prefix keeps a kernel called `sin` apart from the C library's.
  llvm::Function* run = llvm::Function::Create(signature, llvm::GlobalValue::InternalLinkage,
                                               "kernel." + plan.kernel.name, module);
  for (llvm::Argument& argument : run->args()) {
    if (argument.getType() == pointer) argument.addAttr(llvm::Attribute::NoAlias);
  }
  run->addFnAttr(llvm::Attribute::NoUnwind);
  run->setUWTableKind(llvm::UWTableKind::Async);
  DriverEmitter(*run, plan, full_step, masked_step).emit();
  return run;
}

}  // namespace kw::codegen::cpu
