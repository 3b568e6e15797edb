#pragma once

#include <cstdint>

#include <kernway/kernel.hpp>

namespace kw::detail {

constexpr std::uint32_t scramble(std::uint32_t word, std::size_t item) {
  return word * 2654435761U + static_cast<std::uint32_t>(item);
}

KW_KERNEL void health_probe(std::span<std::uint32_t> words) {
  const std::size_t i = kw::global_id();
  words[i] = scramble(words[i], i);
}

}  // namespace kw::detail
