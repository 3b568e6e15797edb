#pragma once

#include <cstdint>

#include <kernway/kernel.hpp>

// Compiled without checks.
namespace wild {

KW_KERNEL void store_at(std::uint64_t index, std::span<std::uint32_t> y) { y[index] = 1; }

KW_KERNEL void square(std::uint64_t times, std::span<std::uint32_t> y) {
  for (std::uint64_t i = 0; i < times; ++i) y[0] *= y[0];
}

}  // namespace wild
