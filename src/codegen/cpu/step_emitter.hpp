#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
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
    /// The vector of a guarded value or a 64-bit index is mostly needed on rare paths, so it is computed
    /// there.
    const ir::Op* recipe = nullptr;
    unsigned recipe_size = 0;
  };

  /// Carries a value to a join, where LLVM turns the slots into phis, or to a later stretch.
  struct Slots {
    Value* base = nullptr;
    Value* guard = nullptr;
    Value* vector = nullptr;
  };

  /// Each lane's address, as an element of an array.
  struct Indexing {
    Value* start = nullptr;
    llvm::Type* element = nullptr;
    ir::Value index = ir::none;  ///< As narrow as it can be had.
    bool is_signed = false;

    Value* extended(VectorBuilder& b, Value* narrow) const;
  };

  struct Stretch {
    std::vector<const ir::Op*> ops;
    /// The values that a jump at its end passes on, and their receivers.
    std::vector<std::pair<ir::Value, ir::Value>> passes;
  };

  struct OpenJoin {
    const passes::Join* facts;
    const std::vector<ir::Value>* receivers;
    llvm::BasicBlock* block;
    /// Where to go when the lanes at hand have left: the join, or the second arm of a branch.
    llvm::BasicBlock* next_work;
    llvm::AllocaInst* arrived;
    Value* entry_mask;
    bool is_repeat = false;
  };

  /// The part of a long loop that runs between two looks at whether the launch was stopped.
  struct Strip {
    const passes::Strips* plan;
    ir::Value counter;
    llvm::BasicBlock* start;
    llvm::PHINode* running = nullptr;  ///< The mask at `start`, if the loop loses lanes.
    Value* end = nullptr;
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
  [[nodiscard]] bool is_at_hand(ir::Value value) const;
  Slots slots_for(ir::Value value, const std::function<Value*(llvm::Type*)>& place);
  void write_slot(const Slots& slots, ir::Value source, bool blends);
  void read_slot(const Slots& slots, ir::Value receiver);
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
  [[nodiscard]] bool is_in_loop() const { return std::ranges::any_of(open_, &OpenJoin::is_repeat); }
  void emit_jump(const ir::Op& op);
  void emit_branch(const ir::Op& op);
  void emit_loop(const ir::Op& op);
  void emit_steps(const ir::Op& op, const passes::Pace& pace);
  void with_all_lanes_or(const std::function<void()>& unmasked, const std::function<void()>& masked);

  // group_step.cpp
  [[nodiscard]] bool is_kept_in_frame(ir::Value value) const;
  void emit_group_region(const ir::Region& region);
  [[nodiscard]] const ir::Op* gate_of(const Stretch& stretch) const;
  void emit_gated_row(const ir::Op& branch, const ir::Op& gate,
                      const std::function<void(Value*)>& run_vector);
  void emit_stretch(const Stretch& stretch);
  void emit_stretch_body(const Stretch& stretch);
  void recall(ir::Value value, std::vector<ir::Value>& recalled);
  Slots home_of(ir::Value value);

  // arithmetic.cpp
  void emit_computation(const ir::Op& op);
  Value* leaf(const ir::Op& op);
  static llvm::CmpInst::Predicate predicate_of(ir::Opcode code);
  Value* shortcut_for(const ir::Op& op);
  Value* compute_vector(const ir::Op& op);
  Value* compute(const ir::Op& op, llvm::ArrayRef<Value*> operands);
  Value* add_floats(const ir::Op& op, Value* x, Value* y);
  Value* convert(const ir::Op& op, Value* operand);
  void emit_affine(const ir::Op& op);
  Value* guard_extension(const ir::Op& op, std::int64_t reach, Lanes& result);

  // division.cpp
  Value* divide(const ir::Op& op, Value* dividend, Value* divisor);
  Value* divide_in_type(const ir::Op& op, Value* dividend, Value* divisor);
  Value* stays_in_row(const ir::Op& op, Value* column, Value* row_length);

  // positions.cpp
  Value* compare_ramp(const ir::Op& op);
  Value* convert_ramp(const ir::Op& op);

  // products.cpp
  Value* half_of_product(const ir::Op& op);

  // addresses.cpp
  void locate_objects();
  Value* object_length(ir::ObjectId id);
  Indexing indexing_of(const ir::Op& op);
  /// Not for a local object. An inactive lane gets the address of an active one.
  VectorBuilder::ByLane lane_addresses(const ir::Op& op);
  /// Of an access whose offset is uniform.
  Value* scalar_address(const ir::Op& op);
  Value* addresses(const ir::Op& op);
  Value* safe_addresses(const ir::Op& op);
  Value* lies_within(const ir::Op& op, Value* offset, std::uint64_t bytes);

  // memory.cpp
  [[nodiscard]] bool has_masked_access(unsigned size) const;
  Value* load_scalar(const ir::Op& op, Value* address);
  void prefetch(Value* address);
  void prefetch_for_later_group(const ir::Op& load, Value* address);
  Value* load_affine(const ir::Op& op);
  void emit_load(const ir::Op& op);
  Value* interleaved_address(const ir::Op& op);
  Value* store_by_lane(const ir::Op& op);
  void store_contiguous(const ir::Op& op, Value* values, Value* address);
  void store_affine(const ir::Op& op);
  void store_alone(const ir::Op& op);
  void emit_store(const ir::Op& op);

  // bundled_memory.cpp
  void load_bundle(const Bundle& bundle);
  void store_whole_bundle(const Bundle& bundle);
  void store_bundle(const Bundle& bundle);

  // atomics.cpp
  void emit_atomic(const ir::Op& op);
  void update_memory(const ir::Op& op, bool is_locked);
  void emit_fence(const ir::Op& op);

  // subgroups.cpp
  void emit_subgroup(const ir::Op& op);

  // records.cpp
  void prefetch_for_later_item();
  /// `lookup` loads the element's index, at `start` plus `stride` bytes for each item.
  void prefetch_element(const ir::Op& access, const ir::Op& lookup, std::uint64_t stride,
                        std::uint64_t start);
  void tell_locals_apart(const ir::Op& op, llvm::Instruction* access);

  // reports.cpp
  void emit_check(const ir::Op& op);
  void fail_if_any(const ir::Op& op, Value* failing);
  void emit_print(const ir::Op& op);

  // stopping.cpp
  void return_if_abandoned(std::uint64_t reasons);
  void look_between_steps(passes::Pace::Looks looks);
  Value* is_short_of(const passes::LoopTest& test, Value* counter, Value* limit);
  Value* limit_of(const passes::LoopTest& test);
  Value* outlasts_strip(const passes::Strips& strips, Value* counter);
  Strip begin_strip(const ir::Op& loop, const passes::Strips& strips);
  void emit_strip_test(const Strip& strip, llvm::BasicBlock* leaves, llvm::BasicBlock* stays);

  const Plan& plan_;
  Step& step_;
  StepInputs in_;
  VectorBuilder b_;
  Value* mask_ = nullptr;
  std::vector<Lanes> values_;
  std::vector<Slots> slots_;
  std::vector<OpenJoin> open_;
  /// Of the loop whose test comes next.
  std::optional<Strip> strip_;
  std::vector<Value*> objects_;
  /// What inactive lanes read and write in place of memory, so that gathers and scatters need no branches.
  Value* sink_ = nullptr;

  bool is_in_stretch_ = false;
  /// Where values wait in a frame.
  std::map<ir::Value, std::uint64_t> homes_;
};

}  // namespace kw::codegen::cpu
