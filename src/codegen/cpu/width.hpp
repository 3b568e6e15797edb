#pragma once

#include "codegen/cpu/target.hpp"
#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::codegen::cpu {

/// Whether a second body, or a second register for each value, would cost more compile time than it is worth.
bool is_large(const ir::Function& kernel);

/// How many items of this kernel should share a vector.
unsigned choose_lanes(const ir::Function& kernel, const Target& target, passes::Explanation& explanation);

/// How many rows one step of this body should run.
unsigned choose_rows(const ir::Function& body);

}  // namespace kw::codegen::cpu
