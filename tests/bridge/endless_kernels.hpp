#pragma once

#include <cstdint>
#include <cstdio>

#include <kernway/kernel.hpp>

namespace endless {

/// It ends once `y[0]` is not 0.
KW_KERNEL void spin(std::span<std::uint32_t> y) {
  while (kw::atomic_load(y[0]) == 0) {
  }
  y[1] += 1;
}

KW_KERNEL void speak() { printf("."); }

KW_KERNEL void nothing() {}

}  // namespace endless
