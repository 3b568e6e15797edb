#pragma once

#include <string>

#include "ir/module.hpp"

namespace kw::ir {

/// Moves the functions of `other`, which has no kernels, into `module`, where its last one is called `name`.
/// Both still have their calls.
void link(Module& module, Module other, const std::string& name);

}  // namespace kw::ir
