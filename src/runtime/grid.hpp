#pragma once

#include <kernway/runtime/launch_shape.hpp>

#include <kernway/providers/provider.hpp>
#include "runtime/program.hpp"

namespace kw::detail {

/// A dispatch with its items, group size and shared bytes filled in. Throws kw::Error past a limit.
providers::Dispatch plan_grid(const KernelState& kernel, const LaunchShape& shape,
                              const providers::Limits& limits);

}  // namespace kw::detail
