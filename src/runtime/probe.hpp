#pragma once

#include <chrono>

#include "runtime/device_state.hpp"

namespace kw::detail {

/// Runs a small kernel on the device and checks its result. Throws kw::Error, saying why, if that fails or
/// takes longer than `timeout`.
void probe(DeviceState& device, std::chrono::nanoseconds timeout);

}  // namespace kw::detail
