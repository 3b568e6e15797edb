#pragma once

#include <cstdint>

#include <kernway/kernel.hpp>

// Compiled without checks.
namespace wild {

KW_KERNEL void store_at(std::uint64_t index, std::span<std::uint32_t> y) { y[index] = 1; }

}  // namespace wild
