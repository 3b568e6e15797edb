// Sizes on which the sort's host code and its kernels agree. Shared memory stays within the 32 KiB that every
// device has.
#pragma once

#include <cstddef>

namespace kw::library {

inline constexpr unsigned chunk_digit_bits = 11;
inline constexpr std::size_t samples_in_bucket = 8;
inline constexpr std::size_t most_bins_in_bucket = 32;

/// A bucket ends before it is full only ahead of a bin that fills two, or at most_bins_in_bucket.
constexpr std::size_t most_buckets(std::size_t wanted, std::size_t bins) {
  return wanted + wanted / 2 + bins / most_bins_in_bucket + 1;
}

inline constexpr unsigned tile_digit_bits = 8;
/// One for each digit.
inline constexpr unsigned tile_items = 1U << tile_digit_bits;
inline constexpr std::size_t tile_rows = 4096;

}  // namespace kw::library
