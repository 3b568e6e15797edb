#pragma once

#include "algorithms/kernels/keys.hpp"

namespace kw::library {

/// `repeats[i]` tells whether value i equals the one before it. The first is left as it is.
template <class T>
void mark_repeats(std::span<const T> values, std::span<bool> repeats) {
  const std::size_t i = global_id();
  repeats[i + 1] = key_image(values[i + 1]) == key_image(values[i]);
}

}  // namespace kw::library
