#pragma once

#include <span>

#include <kernway/runtime/module.hpp>

#include "ir/module.hpp"

namespace kw {

/// Valid while the kernel, or a copy of it, lives.
std::span<const ir::Parameter> parameters_of(const Kernel& kernel);

}  // namespace kw
