#pragma once

#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::passes {

/// Replaces each loop of a few fixed steps by copies of its body, from the inside out.
void unroll_short_loops(ir::Function& kernel, Explanation& explanation);

/// Where each item walks along its own row of a buffer, puts ahead of the loop one that takes several steps
/// at a time, so that neighbouring accesses can be merged. Returns whether it found any.
bool unroll_row_walks(ir::Function& kernel, Explanation& explanation);

}  // namespace kw::passes
