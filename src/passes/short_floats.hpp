#pragma once

#include "ir/module.hpp"

namespace kw::passes {

/// Replaces the conversions of 16-bit floats by plain arithmetic, for a target without such instructions.
/// With `keeps_halves`, only the one to bfloat16.
void expand_short_floats(ir::Function& kernel, bool keeps_halves);

}  // namespace kw::passes
