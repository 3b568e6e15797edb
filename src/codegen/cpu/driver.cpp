// The loops around a step: over groups, over the rounds between barriers, and over the vectors of a group.
#include <cstddef>

#include <llvm/IR/Module.h>

#include "codegen/cpu/buffers.hpp"
#include "codegen/cpu/spans.hpp"
#include "codegen/cpu/step.hpp"
#include "codegen/cpu/stopping.hpp"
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
  DriverEmitter(llvm::Function& run, const Plans& plans, const Steps& steps)
      : plans_(plans),
        plan_(plans.general),
        steps_(steps),
        rows_(plans.fast ? plans.fast->rows : 1),
        b_(run, plan_.lanes),
        faulted_(b_.new_block("faulted")) {}

  void emit() {
    llvm::Function& run = b_.function();
    plan_.lines.locate(b_, plan_.kernel, plan_.kernel.location);
    in_.launch = run.getArg(0);
    in_.frame = in_.scratch = run.getArg(3);
    in_.fault = run.getArg(4);
    in_.resume_point = b_.getInt32(0);
    in_.live_lanes = b_.getInt64(plan_.lanes);
    read_launch();
    BufferEmitter buffers(b_, plan_, in_);
    may_go_fast_ = plans_.fast && plans_.fast->bundles.forbid_partial_overlap ? buffers.never_partly_overlap()
                                                                              : b_.getTrue();
    Value* group_items = b_.CreateMul(in_.group_size[0], b_.CreateMul(in_.group_size[1], in_.group_size[2]));
    buffers.divert(b_.CreateMul(b_.CreateSub(run.getArg(2), run.getArg(1)), group_items));
    llvm::AllocaInst* status = b_.new_slot(b_.getInt64Ty());
    BasicBlock* end = b_.new_block("end");
    emit_groups(run.getArg(1), run.getArg(2));
    b_.CreateStore(b_.getInt64(0), status);
    b_.CreateBr(end);

    b_.SetInsertPoint(faulted_);
    if (plan_.needs.observes_subgroups) locate_flat_fault(b_, in_);
    b_.CreateStore(b_.getInt64(1), status);
    b_.CreateBr(end);

    b_.SetInsertPoint(end);
    buffers.settle();
    b_.CreateRet(b_.read(status));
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
    in_.frame_bytes = b_.getInt64(steps_.frame_bytes());
    first_frame_ = b_.at(in_.scratch, plan_.fixed_scratch_bytes);
    in_.dynamic_shared = b_.at(first_frame_, b_.CreateMul(vectors, in_.frame_bytes));
    in_.dynamic_shared_bytes = word(in_.launch, offsetof(Launch, dynamic_shared_bytes));
  }

  /// Counts the group's id up, since dividing for each would be a good part of a small group's time.
  void emit_groups(Value* first, Value* last) {
    std::array<llvm::AllocaInst*, 3> ids{};
    Value* rest = first;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      ids.at(axis) = b_.new_slot(b_.getInt64Ty());
      b_.CreateStore(axis < 2 ? b_.CreateURem(rest, in_.group_count[axis]) : rest, ids.at(axis));
      if (axis < 2) rest = b_.CreateUDiv(rest, in_.group_count[axis]);
    }
    b_.count(first, last, 1, [&](Value*) {
      Value* carry = b_.getTrue();
      for (std::size_t axis = 0; axis < 3; ++axis) {
        in_.group_id[axis] = b_.read(ids.at(axis));
        Value* next = b_.CreateAdd(in_.group_id[axis], b_.CreateZExt(carry, b_.getInt64Ty()));
        carry = b_.CreateICmpEQ(next, in_.group_count[axis]);
        b_.CreateStore(b_.CreateSelect(carry, b_.getInt64(0), next), ids.at(axis));
      }
      emit_group();
    });
  }

  /// Loops that are each too short to look add up, over the items of a chunk.
  void leave_if_stopped() {
    const auto is_loop = [](const ir::Op* op) { return op != nullptr && op->code == ir::Opcode::loop; };
    if (llvm::none_of(plan_.constructs, is_loop)) return;
    give_up_if_abandoned(b_, in_, image::cpu::on_request, [&] { b_.CreateBr(faulted_); });
  }

  void emit_group() {
    leave_if_stopped();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      origin_[axis] = b_.CreateMul(in_.group_id[axis], in_.group_size[axis]);
      in_.extent[axis] = b_.least(in_.group_size[axis], b_.CreateSub(in_.global_size[axis], origin_[axis]));
    }
    if (plan_.needs.observes_subgroups) lay_group_flat(b_, in_, origin_, in_.extent);
    // No group sees what another group, or another launch, left behind.
    if (plan_.shared_bytes != 0)
      b_.CreateMemSet(in_.scratch, b_.getInt8(0), plan_.shared_bytes, llvm::Align(line_bytes));
    if (llvm::is_contained(llvm::map_range(plan_.kernel.objects, std::mem_fn(&ir::Object::space)),
                           ir::Space::dynamic_shared)) {
      b_.CreateMemSet(in_.dynamic_shared, b_.getInt8(0), in_.dynamic_shared_bytes, llvm::Align(line_bytes));
    }
    if (plan_.needs.has_barriers) return emit_group_with_barriers();
    Value* is_proven = plan_.needs.observes_groups ? proves_group() : may_go_fast_;
    for_each_row(rows_, [&] { emit_rows(is_proven); });
  }

  /// Whether the fast body may run the box with these extents that starts at the present item.
  Value* proves(const StepInputs::Triple& extents) {
    if (steps_.proof.function == nullptr) return b_.getTrue();
    StepInputs in = in_;
    in.fault = b_.new_slot(llvm::ArrayType::get(b_.getInt8Ty(), sizeof(image::cpu::Fault)));
    in.parameters.insert(in.parameters.end(), extents.begin(), extents.end());
    in.lengths.resize(in.parameters.size(), b_.getInt64(0));
    in.is_diverted.resize(in.parameters.size(), b_.getFalse());
    return b_.CreateICmpNE(b_.CreateCall(steps_.proof.function, arguments_of(in)), b_.getInt32(step_faulted));
  }

  Value* proves_group() {
    for (std::size_t axis = 0; axis < 3; ++axis) move_to(axis, b_.getInt64(0));
    return b_.both(may_go_fast_, proves(in_.extent));
  }

  /// Runs `rows_` rows, or as many as are left, in spans of the fast and the general body.
  void emit_rows(Value* is_proven) {
    Value* zero = b_.getInt64(0);
    Value* y = in_.local_id[1];
    Value* height = b_.least(b_.CreateSub(in_.extent[1], y), b_.getInt64(rows_));
    // After a fault the rows above it are finished, so that the first fault in row order is the one reported.
    llvm::AllocaInst* sound_rows = b_.new_slot(b_.getInt64Ty());
    b_.CreateStore(height, sound_rows);
    const auto is_whole_stack = [&] { return b_.CreateICmpEQ(b_.read(sound_rows), b_.getInt64(rows_)); };
    const auto run_fast = [&](Value* first, Value* end) {
      move_to(1, y);
      for_each_vector(first, end, [&] { call(steps_.fast); });
    };
    const auto run_general = [&](Value* first, Value* end) {
      if (rows_ == 1) return for_each_vector(first, end, [&] { call(steps_.general); });
      BasicBlock* cut = b_.new_block("cut");
      BasicBlock* done = b_.new_block("done");
      Value* row = nullptr;
      b_.count(zero, b_.read(sound_rows), 1, [&](Value* index) {
        row = index;
        move_to(1, b_.CreateAdd(y, row));
        for_each_vector(first, end, [&] { call(steps_.general, cut); });
      });
      b_.CreateBr(done);
      b_.SetInsertPoint(cut);
      b_.CreateStore(row, sound_rows);
      b_.CreateBr(done);
      b_.SetInsertPoint(done);
    };
    if (!plans_.fast) return run_general(zero, in_.extent[0]);
    Value* whole = b_.CreateSelect(b_.both(is_proven, is_whole_stack()),
                                   b_.CreateAnd(in_.extent[0], ~std::uint64_t{plan_.lanes - 1}), zero);
    if (plan_.needs.observes_groups || !plans_.proof) {
      run_fast(zero, whole);
      run_general(whole, in_.extent[0]);
    } else {
      const auto proves_span = [&](Value* first, Value* width) {
        move_to(0, first);
        move_to(1, y);
        return b_.CreateAnd(is_whole_stack(), proves({width, b_.getInt64(rows_), b_.getInt64(1)}));
      };
      emit_spans(b_, whole, in_.extent[0], {proves_span, run_fast, run_general});
    }
    leave_if(b_.CreateICmpNE(b_.read(sound_rows), height), faulted_);
  }

  void emit_group_with_barriers() {
    const VectorBuilder::Emit general = [&] {
      emit_rounds(steps_.general, 1);
      return nullptr;
    };
    const bool has_stretches = plans_.fast && plans_.fast->stretches;
    plan_.explanation.note(has_stretches ? Note::barriers_as_loops : Note::barriers_as_suspensions);
    const VectorBuilder::Emit fast = [&] {
      in_.frame = first_frame_;
      if (has_stretches) {
        call(steps_.fast);
      } else {
        emit_rounds(steps_.fast, rows_);
      }
      return nullptr;
    };
    if (!plans_.fast) return emit_rounds(steps_.general, 1);
    Value* leftovers = b_.CreateOr(b_.CreateURem(in_.extent[0], b_.getInt64(plan_.lanes)),
                                   b_.CreateURem(in_.extent[1], b_.getInt64(rows_)));
    if (has_stretches && plans_.fast->stretches->is_one_row)
      leftovers =
          b_.CreateOr(leftovers, b_.CreateSub(b_.CreateMul(in_.extent[1], in_.extent[2]), b_.getInt64(1)));
    b_.choose(b_.CreateAnd(b_.CreateIsNull(leftovers), proves_group()), Odds::even, fast, general);
  }

  /// Each round takes every vector that has not finished to its next barrier.
  void emit_rounds(const Step& step, unsigned rows) {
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
    const auto resume = [&] {
      in_.frame = b_.read(next_frame);
      b_.CreateStore(b_.at(in_.frame, in_.frame_bytes), next_frame);
      in_.resume_point =
          b_.CreateSelect(b_.read(is_first_round), b_.getInt32(0), b_.CreateLoad(b_.getInt32Ty(), in_.frame));
      b_.when(b_.CreateIsNotNeg(in_.resume_point), Odds::likely, [&] {
        Value* next_point = call(step);
        b_.CreateStore(next_point, in_.frame);
        b_.CreateStore(b_.CreateOr(b_.read(has_waiting), b_.CreateIsNotNeg(next_point)), has_waiting);
      });
    };
    for_each_row(rows, [&] { for_each_vector(b_.getInt64(0), in_.extent[0], resume); });
    b_.CreateStore(b_.getFalse(), is_first_round);
    b_.branch(b_.read(has_waiting), round, done);
    b_.SetInsertPoint(done);
  }

  void move_to(std::size_t axis, Value* local_id) {
    in_.local_id[axis] = local_id;
    in_.global_id[axis] = b_.CreateAdd(origin_[axis], local_id);
  }

  void for_each_row(unsigned step, const std::function<void()>& body) {
    b_.count_from(b_.getInt64(0), in_.extent[2], 1, [&](Value* z) {
      move_to(2, z);
      b_.count_from(b_.getInt64(0), in_.extent[1], step, [&](Value* y) {
        move_to(1, y);
        body();
      });
    });
  }

  void for_each_vector(Value* first, Value* end, const std::function<void()>& body) {
    Value* const outer = in_.live_lanes;
    b_.count(first, end, plan_.lanes, [&](Value* x) {
      // A group of stacked rows may be as wide as the grid.
      if (rows_ > 1 && !plan_.needs.observes_groups) leave_if_stopped();
      move_to(0, x);
      in_.live_lanes = b_.least(b_.CreateSub(end, x), b_.getInt64(plan_.lanes));
      body();
    });
    in_.live_lanes = outer;
  }

  static std::vector<Value*> arguments_of(StepInputs& in) {
    std::vector<Value*> arguments;
    for (Value** input : in.all()) arguments.push_back(*input);
    return arguments;
  }

  void leave_if(Value* condition, BasicBlock* target) {
    BasicBlock* onward = b_.new_block("onward");
    b_.branch(condition, target, onward, Odds::unlikely);
    b_.SetInsertPoint(onward);
  }

  Value* call(const Step& step, BasicBlock* at_fault = nullptr) {
    Value* outcome = b_.CreateCall(step.function, arguments_of(in_));
    leave_if(b_.CreateICmpEQ(outcome, b_.getInt32(step_faulted)), at_fault != nullptr ? at_fault : faulted_);
    return outcome;
  }

  const Plans& plans_;
  const Plan& plan_;
  const Steps& steps_;
  unsigned rows_;
  VectorBuilder b_;
  BasicBlock* faulted_;
  StepInputs in_;
  Value* first_frame_ = nullptr;
  Value* may_go_fast_ = nullptr;
  /// The global id of the group's first item.
  StepInputs::Triple origin_{};
};

}  // namespace

std::uint64_t Steps::frame_bytes() const {
  return llvm::alignTo(std::max(general.frame_bytes, fast.frame_bytes), line_bytes);
}

llvm::Function* emit_driver(llvm::Module& module, const Plans& plans, const Steps& steps) {
  llvm::Type* word = llvm_type(module.getContext(), ir::Type::i64);
  llvm::Type* pointer = llvm_type(module.getContext(), ir::Type::ptr);
  auto* signature = llvm::FunctionType::get(word, {pointer, word, word, pointer, pointer}, false);
  // The prefix keeps a kernel called `sin` apart from the C library's.
  llvm::Function* run = llvm::Function::Create(signature, llvm::GlobalValue::InternalLinkage,
                                               "kernel." + plans.general.kernel.name, module);
  for (llvm::Argument& argument : run->args()) {
    if (argument.getType() == pointer) argument.addAttr(llvm::Attribute::NoAlias);
  }
  run->addFnAttr(llvm::Attribute::NoUnwind);
  run->setUWTableKind(llvm::UWTableKind::Async);
  DriverEmitter(*run, plans, steps).emit();
  return run;
}

}  // namespace kw::codegen::cpu
