#pragma once

#include <cstdint>
#include <vector>

#include "codegen/cpu/step.hpp"
#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// Emits a kernel's body for one vector of items.
///
/// Code runs only while some lane is active, so uniform loads, stores and loops need no mask. Inactive lanes
/// hold arbitrary values, but never poison, which would let LLVM remove the checks that involve them.
class StepEmitter {
 public:
  StepEmitter(const Plan& plan, Step& step);

  void emit(bool is_full);

 private:
  using Value = llvm::Value;
  using Odds = VectorBuilder::Odds;

  /// An IR value, in the forms that its shape calls for.
  struct Lanes {
    Value* base = nullptr;   ///< Lane 0, unless the value varies.
    Value* guard = nullptr;  ///< Whether base and stride describe the lanes.
    Value* vector = nullptr;
    /// A guarded value's vector is mostly needed on rare paths, so it is computed there, from this.
    const ir::Op* recipe = nullptr;
    unsigned recipe_size = 0;
  };

  /// Carries a value to a join. LLVM turns the slots into phis.
  struct Slots {
    llvm::AllocaInst* base = nullptr;
    llvm::AllocaInst* guard = nullptr;
    llvm::AllocaInst* vector = nullptr;
  };

  struct OpenJoin {
    const passes::Join* facts;
    const std::vector<ir::Value>* receivers;
    llvm::BasicBlock* block;
    /// Where to go when the lanes at hand have left: the join, or the second arm of a branch.
    llvm::BasicBlock* next_work;
    llvm::AllocaInst* arrived;
    Value* entry_mask;
  };

  // values.cpp
  [[nodiscard]] passes::Shape shape(ir::Value value) const { return plan_.uniformity.shapes[value]; }
  llvm::Type* type_of(ir::Value value) { return b_.scalar_type(plan_.kernel.types[value]); }
  Value* base(ir::Value value) { return values_[value].base; }
  Value* guard(ir::Value value) {
    return values_[value].guard != nullptr ? values_[value].guard : b_.getTrue();
  }
  Value* vector(ir::Value value);
  /// The scalar of a uniform value, and otherwise the vector.
  Value* narrowest(ir::Value value) { return shape(value).is_uniform() ? base(value) : vector(value); }
  Value* ramp_from(Value* first, std::int64_t stride);
  void make_slots(const std::vector<ir::Value>& receivers, bool blends);
  void write_slots(const std::vector<ir::Value>& receivers, const std::vector<ir::Value>& sources,
                   bool blends);
  void read_slots(const std::vector<ir::Value>& receivers);

  // control.cpp
  void emit_region(const ir::Region& region);
  void emit_op(const ir::Op& op);
  OpenJoin open_join(const passes::Join& facts, const std::vector<ir::Value>& receivers);
  void close_join();
  [[nodiscard]] llvm::BasicBlock* next_work() const;
  void emit_jump(const ir::Op& op);
  void emit_branch(const ir::Op& op);
  void emit_loop(const ir::Op& op);

  // arithmetic.cpp
  void emit_computation(const ir::Op& op);
  Value* leaf(const ir::Op& op);
  Value* compute_vector(const ir::Op& op);
  Value* compute(const ir::Op& op, llvm::ArrayRef<Value*> operands);
  Value* divide(const ir::Op& op, Value* dividend, Value* divisor);
  Value* add_floats(const ir::Op& op, Value* x, Value* y);
  Value* convert(const ir::Op& op, Value* operand);
  void emit_affine(const ir::Op& op);
  Value* stays_in_row(const ir::Op& op, Value* column, Value* row_length);

  // memory.cpp
  void locate_objects();
  Value* object_length(ir::ObjectId id);
  Value* addresses(const ir::Op& op);
  Value* safe_addresses(const ir::Op& op);
  Value* lies_within(const ir::Op& op, Value* offset, std::uint64_t bytes);
  [[nodiscard]] bool has_masked_access(unsigned size) const;
  Value* load_scalar(const ir::Op& op, Value* address);
  Value* load_affine(const ir::Op& op);
  void emit_load(const ir::Op& op);
  Value* interleaved_address(const ir::Op& op);
  Value* store_by_lane(const ir::Op& op);
  void store_affine(const ir::Op& op);
  void emit_store(const ir::Op& op);

  // atomics.cpp
  void emit_atomic(const ir::Op& op);
  void emit_fence(const ir::Op& op);

  // subgroups.cpp
  void emit_subgroup(const ir::Op& op);

  // reports.cpp
  void emit_check(const ir::Op& op);
  void fail_if_any(const ir::Op& op, Value* failing);
  void emit_print(const ir::Op& op);
  void give_up_if_abandoned();
  void emit_fault_exit();

  const Plan& plan_;
  Step& step_;
  const StepInputs& in_;
  VectorBuilder b_;
  Value* mask_ = nullptr;
  std::vector<Lanes> values_;
  std::vector<Slots> slots_;
  std::vector<OpenJoin> open_;
  std::vector<Value*> objects_;
  /// What inactive lanes read and write in place of memory, so that gathers and scatters need no branches.
  Value* sink_ = nullptr;

  /// Where every failed check ends up.
  llvm::BasicBlock* fault_exit_ = nullptr;
};

}  // namespace kw::codegen::cpu
