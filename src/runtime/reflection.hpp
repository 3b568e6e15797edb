#pragma once

#include <span>

#include <kernway/base/error.hpp>
#include <kernway/kernel/attempt.hpp>
#include <kernway/runtime/module.hpp>

#include "ir/module.hpp"

namespace kw {

/// Valid while the kernel, or a copy of it, lives.
std::span<const ir::Parameter> parameters_of(const Kernel& kernel);

/// The error for a check that failed within kw::detail::attempt in that kernel. Throws kw::Error if the
/// kernel has no such check.
KernelError describe_caught(const Kernel& kernel, detail::Caught caught);

}  // namespace kw
