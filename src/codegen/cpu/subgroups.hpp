// The driver's side of passes::flatten_groups_for_subgroups: it runs the launch as if it had one dimension.
#pragma once

#include "codegen/cpu/step.hpp"
#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// Turns a group's first id and its real extent into those of one row, which ends with its last item.
void lay_group_flat(VectorBuilder& b, const StepInputs& in, StepInputs::Triple& origin,
                    StepInputs::Triple& extent);

/// Turns the id that a step has recorded in the fault back into three.
void locate_flat_fault(VectorBuilder& b, const StepInputs& in);

}  // namespace kw::codegen::cpu
