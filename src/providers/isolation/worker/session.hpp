#pragma once

#include <cstddef>

#include "providers/isolation/worker/served_device.hpp"

namespace kw::providers::isolation {

/// Answers the calls on the channel with this number, for as long as the process lives.
[[noreturn]] void serve_channel(ServedDevice& device, std::size_t number);

}  // namespace kw::providers::isolation
