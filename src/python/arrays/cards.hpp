// CUDA memory that other libraries own or receive. It needs the GIL.
#pragma once

#include <cstdint>
#include <memory>

#include <kernway/runtime/buffer.hpp>

namespace kw::detail {
class DeviceState;
}

namespace kw::python {

/// Numbers the host where a card's index is expected.
inline constexpr int no_card = -1;

/// The device with that CUDA index. Throws kw::Error unless it can use this process's memory.
detail::DeviceState& card_state(int card);

/// Finished, in new memory that lives as long as the pointer.
std::shared_ptr<void> copy_to_card(const UntypedBuffer& buffer, int card);

}  // namespace kw::python
