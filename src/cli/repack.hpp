// Moves an array between NumPy's form and a kernel's memory, a small chunk at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "cli/mapping.hpp"

namespace kw::cli {

enum class Order : std::uint8_t { c, fortran };

/// `read` fills each chunk with the next items. Padding in `memory` is left as it is.
void unpack(const Mapping& mapping, Order order, const std::function<void(std::span<std::byte>)>& read,
            std::span<std::byte> memory);

/// `write` gets chunks of whole items, little-endian and in C order, with zeros for padding.
void pack(const Mapping& mapping, std::span<const std::byte> memory,
          const std::function<void(std::span<const std::byte>)>& write);

}  // namespace kw::cli
