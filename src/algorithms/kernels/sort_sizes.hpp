// Sizes on which the sort's host code and its kernels agree. Shared memory stays within the 32 KiB that every
// device has.
#pragma once

#include <cstddef>

namespace kw::library {

inline constexpr unsigned chunk_digit_bits = 11;

inline constexpr unsigned tile_digit_bits = 8;
/// One for each digit.
inline constexpr unsigned tile_items = 1U << tile_digit_bits;
inline constexpr std::size_t tile_rows = 4096;

}  // namespace kw::library
