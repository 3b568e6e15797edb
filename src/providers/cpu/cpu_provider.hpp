#pragma once

#include <memory>

#include <kernway/providers/provider.hpp>

namespace kw::providers::cpu {

/// All of this process's processors, as one device. Its device_count() throws kw::Error if KERNWAY_THREADS or
/// KERNWAY_CPU_ISA is malformed.
std::unique_ptr<Provider> make_provider();

}  // namespace kw::providers::cpu
