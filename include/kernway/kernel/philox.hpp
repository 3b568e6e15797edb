#pragma once

#include <array>
#include <cstdint>

namespace kw {

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw: 128 random bits for each counter and key.
constexpr std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                              std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD251'1F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E'8D57} * counter[2];
    counter = {
        static_cast<std::uint32_t>(second >> 32U) ^ counter[1] ^ key[0], static_cast<std::uint32_t>(second),
        static_cast<std::uint32_t>(first >> 32U) ^ counter[3] ^ key[1], static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9E37'79B9U, key[1] + 0xBB67'AE85U};
  }
  return counter;
}

}  // namespace kw
