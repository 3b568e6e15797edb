// The devices of this process, by name.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/device_state.hpp"

namespace kw::detail {

/// `auto`, a provider or an id. Throws kw::Error if there is no such device.
DeviceState& find_device(std::string_view name);

/// Best first.
std::vector<DeviceState*> all_devices();

}  // namespace kw::detail
