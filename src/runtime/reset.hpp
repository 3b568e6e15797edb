#pragma once

#include <cstdint>

namespace kw::detail {

class DeviceState;

enum class IfClosed : std::uint8_t { open, refuse };

/// Opens a lost device anew, after any reset that is under way. Throws kw::DeviceError if it does not.
void reopen(DeviceState& device, IfClosed if_closed);

}  // namespace kw::detail
