#pragma once

#include <cstdint>

#include "codegen/cpu/step.hpp"
#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// Goes on unless the launch was abandoned for one of these reasons, which are image::cpu::after_fault and
/// on_request. Otherwise it fills in the fault and calls `leave`, which ends the block.
void give_up_if_abandoned(VectorBuilder& b, const StepInputs& in, std::uint64_t reasons,
                          const std::function<void()>& leave);

}  // namespace kw::codegen::cpu
