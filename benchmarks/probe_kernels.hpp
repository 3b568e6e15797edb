// Kernels that measure the runtime rather than the generated code.
#pragma once

#include <kernway/kernel.hpp>

namespace bench::kernels {

KW_KERNEL void nothing() {}

/// A byte for each item, so that 2^32 of them fit in memory. An index that wrapped would give another value.
KW_KERNEL void mark(std::span<std::uint8_t> out) {
  const std::size_t i = kw::global_id();
  out[i] = static_cast<std::uint8_t>(i + (i >> 28));
}

}  // namespace bench::kernels
