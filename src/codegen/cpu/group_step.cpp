// A step that runs a whole group, as stretches.hpp describes.
#include <algorithm>
#include <map>
#include <utility>

#include <llvm/IR/Module.h>

#include "codegen/cpu/step_emitter.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/cost.hpp"

namespace kw::codegen::cpu {

using ir::Opcode;
using llvm::Value;
using Level = Stretches::Level;

namespace {

/// Whether it may go ahead of the items' earlier work, which then stays one loop with what follows.
bool can_run_early(const ir::Op& op, const Plan& plan) {
  if (!ir::has(op.code, ir::divides)) return ir::has(op.code, ir::pure);
  const ir::Op& divisor = *plan.definitions[op.operands[1]];
  return divisor.code == Opcode::constant &&
         ir::sign_extend(divisor.immediate, plan.kernel.types[op.result()]) > 0;
}

}  // namespace

bool StepEmitter::is_kept_in_frame(ir::Value value) const {
  return plan_.stretches && plan_.stretches->levels[value] == Level::item && !is_in_stretch_;
}

void StepEmitter::emit_group_region(const ir::Region& region) {
  const Stretches& stretches = *plan_.stretches;
  Stretch stretch;
  bool is_closed = false;
  const auto flush = [&] {
    emit_stretch(std::exchange(stretch, {}));
    is_closed = false;
  };
  // Passing values on touches nothing of another item's, so it can join the stretch before a barrier.
  const auto pass = [&](ir::Value from, ir::Value to) {
    if (stretches.levels[to] != Level::group) stretch.passes.emplace_back(from, to);
  };
  for (const ir::Op& op : region) {
    const bool is_construct = !op.regions.empty();
    if (op.code == Opcode::barrier) {
      is_closed = true;
    } else if (is_construct ? stretches.is_group_construct[op.label] : ir::has(op.code, ir::jumps)) {
      ir::pass_values(op, plan_.constructs, pass);
      flush();
      emit_op(op);
    } else if (!is_construct && stretches.runs_once(op)) {
      if (!can_run_early(op, plan_)) flush();
      emit_op(op);
    } else if (op.results.empty() || stretches.levels[op.result()] != Level::recomputed) {
      if (is_closed) flush();
      stretch.ops.push_back(&op);
    }
  }
}

/// The comparison of an item's x with a limit, if the whole stretch depends on one, as a round of a tree
/// reduction does.
const ir::Op* StepEmitter::gate_of(const Stretch& stretch) const {
  const ir::Op* branch = stretch.ops.size() == 1 && stretch.passes.empty() ? stretch.ops[0] : nullptr;
  if (branch == nullptr || branch->code != Opcode::branch || !branch->results.empty() ||
      branch->regions[1].size() != 1)
    return nullptr;
  const ir::Op& test = *plan_.definitions[branch->operands[0]];
  if (!ir::compares_integers(test.code) || test.code == Opcode::ne ||
      plan_.stretches->levels[test.operands[1]] != Level::group) {
    return nullptr;
  }
  const ir::Op* position = plan_.definitions[test.operands[0]];
  if (position->code == Opcode::trunc && plan_.kernel.types[position->result()] == ir::Type::i32)
    position = plan_.definitions[position->operands[0]];
  const bool is_x = position->code == Opcode::local_id && position->immediate == 0;
  return is_x || position->code == Opcode::local_index ? &test : nullptr;
}

void StepEmitter::emit_gated_row(const ir::Op& branch, const ir::Op& gate,
                                 const std::function<void(Value*)>& run_vector) {
  constexpr std::size_t largest_copied_arm = 60;
  plan_.explanation.note(branch.location, Note::idle_vectors_skipped);
  const auto run_with = [&](unsigned passing_lanes, Value* x) {
    values_[gate.result()] = {.base = b_.getTrue(), .vector = b_.first_lanes(passing_lanes)};
    run_vector(x);
    values_[gate.result()] = {};
  };
  Value* zero = b_.getInt64(0);
  const bool is_signed = gate.code == Opcode::slt || gate.code == Opcode::sle;
  const bool is_strict = gate.code == Opcode::slt || gate.code == Opcode::ult;
  Value* limit = b_.CreateIntCast(base(gate.operands[1]), b_.getInt64Ty(), is_signed);
  limit = b_.least(is_signed ? b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, limit, zero) : limit,
                   in_.extent[0]);
  // Every item passes in the vectors before this one, or for an equality none does.
  Value* edge = b_.CreateAnd(limit, ~std::uint64_t{plan_.lanes - 1});
  if (gate.code != Opcode::eq) b_.count(zero, edge, plan_.lanes, [&](Value* x) { run_with(plan_.lanes, x); });

  const passes::Explanation::Muted secondary(plan_.explanation, gate.code != Opcode::eq);
  b_.when(b_.CreateICmpULT(edge, is_strict ? limit : in_.extent[0]), Odds::even, [&] {
    // The last rounds read what the round before has just written, which only accesses of the right width do
    // without a stall. So the usual limits get copies with a constant mask.
    llvm::BasicBlock* other = b_.new_block("other");
    llvm::BasicBlock* done = b_.new_block("done");
    llvm::SwitchInst* by_limit = b_.CreateSwitch(b_.CreateSub(limit, edge), other);
    const bool gets_copies = is_strict && passes::code_size(branch.regions[0]) <= largest_copied_arm;
    for (unsigned count = 1; gets_copies && count < plan_.lanes; count *= 2) {
      b_.SetInsertPoint(b_.new_block("round"));
      by_limit->addCase(b_.getInt64(count), b_.GetInsertBlock());
      run_with(count, edge);
      b_.CreateBr(done);
    }
    b_.SetInsertPoint(other);
    run_vector(edge);
    b_.CreateBr(done);
    b_.SetInsertPoint(done);
  });
}

void StepEmitter::emit_stretch(const Stretch& stretch) {
  if (stretch.ops.empty() && stretch.passes.empty()) return;
  const StepInputs group = in_;
  const auto move_to = [&](std::size_t axis, Value* local_id) {
    in_.local_id[axis] = local_id;
    in_.global_id[axis] = b_.CreateAdd(group.global_id[axis], local_id);
  };
  const auto run_vector = [&](Value* x) {
    move_to(0, x);
    Value* row = b_.CreateAdd(b_.CreateMul(in_.local_id[2], in_.extent[1]), in_.local_id[1]);
    Value* item = b_.CreateAdd(b_.CreateMul(row, in_.extent[0]), x);
    in_.frame =
        b_.at(group.frame, b_.CreateMul(b_.CreateExactUDiv(item, b_.getInt64(plan_.lanes)), in_.frame_bytes));
    emit_stretch_body(stretch);
  };
  const ir::Op* gate = gate_of(stretch);
  const auto run_row = [&] {
    if (gate != nullptr) return emit_gated_row(*stretch.ops[0], *gate, run_vector);
    b_.count_from(b_.getInt64(0), in_.extent[0], plan_.lanes, run_vector);
  };
  if (plan_.stretches->is_one_row) {
    run_row();
  } else {
    b_.count_few(in_.extent[2], 1, [&](Value* z) {
      move_to(2, z);
      b_.count_few(in_.extent[1], plan_.rows, [&](Value* y) {
        move_to(1, y);
        run_row();
      });
    });
  }
  in_ = group;
}

void StepEmitter::emit_stretch_body(const Stretch& stretch) {
  const Stretches& stretches = *plan_.stretches;
  is_in_stretch_ = true;
  for (ir::ObjectId id = 0; id < objects_.size(); ++id) {
    if (plan_.storage[id].home == Storage::Home::frame)
      objects_[id] = b_.at(in_.frame, plan_.storage[id].offset);
  }
  std::map<ir::Value, unsigned> uses;
  const auto count_uses = [&](const ir::Op& op) {
    for (const ir::Value operand : op.operands) ++uses[operand];
  };
  for (const ir::Op* op : stretch.ops) {
    count_uses(*op);
    for (const ir::Region& inner : op->regions) ir::for_each_op(inner, count_uses);
  }
  for (const auto& [source, receiver] : stretch.passes) ++uses[source];

  std::vector<ir::Value> recalled;
  const auto recall_operands = [&](const ir::Op& op) {
    for (const ir::Value operand : op.operands) recall(operand, recalled);
  };
  for (const ir::Op* op : stretch.ops) {
    recall_operands(*op);
    for (const ir::Region& inner : op->regions) ir::for_each_op(inner, recall_operands);
    emit_op(*op);
    recalled.insert(recalled.end(), op->results.begin(), op->results.end());
  }
  for (const auto& [source, receiver] : stretch.passes) recall(source, recalled);
  for (const ir::Op* op : stretch.ops) {
    for (const ir::Value result : op->results) {
      if (uses[result] < plan_.use_counts[result]) write_slot(home_of(result), result, false);
    }
  }
  for (const auto& [source, receiver] : stretch.passes) write_slot(home_of(receiver), source, false);
  for (const ir::Value value : recalled) {
    if (stretches.levels[value] != Level::group) values_[value] = {};
  }
  is_in_stretch_ = false;
}

/// Makes a value from outside the stretch available in it.
void StepEmitter::recall(ir::Value value, std::vector<ir::Value>& recalled) {
  const Level level = plan_.stretches->levels[value];
  if (level == Level::group || is_at_hand(value)) return;
  recalled.push_back(value);
  if (level == Level::item) return read_slot(home_of(value), value);
  const ir::Op& definition = *plan_.definitions[value];
  for (const ir::Value operand : definition.operands) recall(operand, recalled);
  emit_op(definition);
}

StepEmitter::Slots StepEmitter::home_of(ir::Value value) {
  const auto [home, is_new] = homes_.try_emplace(value, step_.frame_bytes);
  std::uint64_t offset = home->second;
  const Slots slots = slots_for(value, [&](llvm::Type* type) {
    const std::uint64_t bytes = b_.function().getParent()->getDataLayout().getTypeAllocSize(type);
    offset = llvm::alignTo(offset, std::min(bytes, line_bytes)) + bytes;
    return b_.at(in_.frame, offset - bytes);
  });
  if (is_new) step_.frame_bytes = offset;
  return slots;
}

}  // namespace kw::codegen::cpu
