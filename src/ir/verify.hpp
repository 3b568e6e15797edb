#pragma once

#include "ir/module.hpp"

namespace kw::ir {

/// Checks structure, scopes and types. Throws kw::Error naming the function and the operation at fault.
void verify(const Module& module);

}  // namespace kw::ir
