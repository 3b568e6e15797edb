#pragma once

#include <memory>

#include "providers/provider.hpp"

namespace kw::providers::cpu {

/// All of this process's processors, as one device. Throws kw::Error if KERNWAY_THREADS or KERNWAY_CPU_ISA is
/// malformed.
std::unique_ptr<Executor> open_device();

}  // namespace kw::providers::cpu
