#pragma once

#include <cstdint>

#include <kernway/kernel.hpp>

namespace bench::service {

KW_KERNEL void nothing() {}

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

/// An item for each request.
KW_KERNEL void score(std::span<const std::uint32_t> features, std::span<const std::uint32_t> offsets,
                     std::span<const float> weights, std::span<float> scores) {
  const std::size_t request = kw::global_id();
  float sum = 0;
  for (std::uint32_t k = offsets[request]; k < offsets[request + 1]; ++k) sum += weights[features[k]];
  scores[request] = sum;
}

}  // namespace bench::service
