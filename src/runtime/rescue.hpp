#pragma once

#include <chrono>

#include "runtime/device_state.hpp"

namespace kw::detail {

/// Before a device is stopped by force: copies to the host what finished launches wrote there. Copies may
/// stand behind a kernel that never ends, so it returns when none has arrived for `stall`, or after `limit`.
void rescue_finished_bytes(DeviceState& device, std::chrono::nanoseconds stall,
                           std::chrono::nanoseconds limit);

}  // namespace kw::detail
