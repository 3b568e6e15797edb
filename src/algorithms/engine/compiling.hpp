#pragma once

#include <kernway/runtime/module.hpp>

#include "algorithms/engine/instance.hpp"

namespace kw::detail {

/// The instance's kernel: from this process's memory, KERNWAY_KERNEL_DIR or the disk cache, or else from the
/// compiler. `packaged_compiler` is where the caller's build saw that.
Kernel kernel_for(const Instance& instance, const char* packaged_compiler);

}  // namespace kw::detail
