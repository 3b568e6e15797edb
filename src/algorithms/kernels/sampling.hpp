#pragma once

#include <cstddef>
#include <cstdint>

namespace kw::library {

/// Picks one row of every `stride`, irregularly, so that periodic data do not fool a sample.
inline std::size_t sampled_row(std::size_t sample, std::uint32_t stride) {
  std::uint32_t hash = static_cast<std::uint32_t>(sample) * 0x9e3779b1U;
  hash = (hash ^ (hash >> 15U)) * 0x85ebca6bU;
  return sample * stride + (std::uint64_t{hash} * stride >> 32U);
}

}  // namespace kw::library
