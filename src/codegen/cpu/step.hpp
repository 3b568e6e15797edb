// A step is the function that runs one vector of items until they have all returned or reached a barrier.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codegen/cpu/plan.hpp"

namespace llvm {
class BasicBlock;
class Function;
class Module;
class Value;
}  // namespace llvm

namespace kw::codegen::cpu {

/// A step returns one of these, or the resume point of its barrier. Resume point 0 is the start.
inline constexpr std::int32_t step_finished = -1;
inline constexpr std::int32_t step_faulted = -2;

/// A step's arguments. The driver works them out, each in the outermost loop that it can.
struct StepInputs {
  using Triple = std::array<llvm::Value*, 3>;

  llvm::Value* launch = nullptr;
  llvm::Value* scratch = nullptr;
  llvm::Value* fault = nullptr;
  llvm::Value* frame = nullptr;  ///< The first one, for a step that runs a whole group.
  llvm::Value* frame_bytes = nullptr;
  llvm::Value* dynamic_shared = nullptr;
  llvm::Value* dynamic_shared_bytes = nullptr;
  llvm::Value* resume_point = nullptr;
  llvm::Value* live_lanes = nullptr;  ///< How many, from lane 0 on.
  Triple global_size{};
  Triple group_size{};
  Triple group_count{};
  Triple group_id{};
  Triple extent{};                       ///< How many items the group really has.
  Triple local_id{};                     ///< Of lane 0.
  Triple global_id{};                    ///< Of lane 0.
  std::vector<llvm::Value*> parameters;  ///< A scalar's value, or else an address.
  std::vector<llvm::Value*> lengths;
  /// By parameter: whether the private copy, or the streaming, that its Storage allows is in use.
  std::vector<llvm::Value*> is_diverted;

  /// Every member, in the order of the step's arguments.
  std::vector<llvm::Value**> all() {
    std::vector<llvm::Value**> members = {&launch,       &scratch,        &fault,
                                          &frame,        &dynamic_shared, &dynamic_shared_bytes,
                                          &resume_point, &live_lanes,     &frame_bytes};
    for (Triple* triple :
         {&global_size, &group_size, &group_count, &group_id, &extent, &local_id, &global_id}) {
      for (llvm::Value*& value : *triple) members.push_back(&value);
    }
    for (std::vector<llvm::Value*>* list : {&parameters, &lengths, &is_diverted}) {
      for (llvm::Value*& value : *list) members.push_back(&value);
    }
    return members;
  }
};

/// The type of a scalar parameter; ptr for any other.
ir::Type passed_type(const ir::Parameter& parameter);

struct Step {
  llvm::Function* function = nullptr;
  StepInputs inputs;
  std::uint64_t frame_bytes = 0;
  /// The block after each barrier. Until suspend_at_barriers, the block before simply runs on into it.
  std::vector<llvm::BasicBlock*> resume_blocks;
};

/// With `is_full`, every lane is live.
Step emit_step(llvm::Module& module, const Plan& plan, bool is_full);

/// Makes the step return at each barrier and resume after it, keeping what is live in its frame. Its slots
/// must have become SSA values.
void suspend_at_barriers(Step& step);

/// A kernel's functions, one for each plan. Those of missing plans are null.
struct Steps {
  Step general;
  Step fast;
  Step proof;

  [[nodiscard]] std::uint64_t frame_bytes() const;
};

/// The `run` of image::cpu::Kernel.
llvm::Function* emit_driver(llvm::Module& module, const Plans& plans, const Steps& steps);

}  // namespace kw::codegen::cpu
