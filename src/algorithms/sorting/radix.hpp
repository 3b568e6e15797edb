// What the two forms of the radix sort share.
#pragma once

#include <bit>
#include <cstdint>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

struct SortKey {
  /// Of a row. It must give the same bits in every kernel and on every device.
  Function function;
  bool is_descending;

  /// Such a key may fault, and a launch that does so spoils what it writes. So a survey must come first.
  [[nodiscard]] bool is_users_code() const {
    return function.kind == Function::Kind::lambda || function.kind == Function::Kind::functor ||
           function.kind == Function::Kind::text;
  }
};

/// Of the keys' images, which kernels/keys.hpp defines.
struct KeySurvey {
  std::uint64_t lowest;
  std::uint64_t highest;
  bool is_sorted;

  /// Digits are taken from an image's distance to the lowest, which has this many bits.
  [[nodiscard]] unsigned bits() const { return std::bit_width(highest - lowest); }
};

/// Waits for the result. There are at least two rows.
KeySurvey survey_keys(Work& work, const Columns& rows, const SortKey& key);

std::size_t row_bytes(const Columns& columns);

// Each sorts at least two rows in place. `spare` is like them, and is overwritten.
void sort_in_chunks(Work& work, const Columns& rows, const Columns& spare, const SortKey& key);
void sort_in_tiles(Work& work, const Columns& rows, const Columns& spare, const SortKey& key);

}  // namespace kw::detail
