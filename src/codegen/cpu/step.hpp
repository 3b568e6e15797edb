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
  llvm::Value* frame = nullptr;
  llvm::Value* dynamic_shared = nullptr;
  llvm::Value* dynamic_shared_bytes = nullptr;
  llvm::Value* resume_point = nullptr;
  llvm::Value* live_lanes = nullptr;  ///< How many, from lane 0 on.
  Triple global_size{};
  Triple group_size{};
  Triple group_count{};
  Triple group_id{};
  Triple local_id{};                     ///< Of lane 0.
  Triple global_id{};                    ///< Of lane 0.
  std::vector<llvm::Value*> parameters;  ///< A scalar's value, or else an address.
  std::vector<llvm::Value*> lengths;

  /// Every member, in the order of the step's arguments.
  std::vector<llvm::Value**> all() {
    std::vector<llvm::Value**> members = {&launch,       &scratch,        &fault,
                                          &frame,        &dynamic_shared, &dynamic_shared_bytes,
                                          &resume_point, &live_lanes};
    for (Triple* triple : {&global_size, &group_size, &group_count, &group_id, &local_id, &global_id}) {
      for (llvm::Value*& value : *triple) members.push_back(&value);
    }
    for (std::vector<llvm::Value*>* list : {&parameters, &lengths}) {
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
  /// The block after each barrier. Until suspend_at_barriers, the block before simply runs on into it.
  std::vector<llvm::BasicBlock*> resume_blocks;
};

/// With `is_full`, every lane is live.
Step emit_step(llvm::Module& module, const Plan& plan, bool is_full);

/// Makes the step return at each barrier and resume after it, keeping what is live in its frame from
/// `frame_bytes` on. Its slots must have become SSA values. Returns the frame's new size.
std::uint64_t suspend_at_barriers(const Step& step, std::uint64_t frame_bytes);

/// The `run` of image::cpu::Kernel. Either step may be null if the other serves for every vector.
llvm::Function* emit_driver(llvm::Module& module, const Plan& plan, llvm::Function* full_step,
                            llvm::Function* masked_step);

}  // namespace kw::codegen::cpu
