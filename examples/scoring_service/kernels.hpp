#pragma once

#include <cstdint>

#include <kernway/kernel.hpp>

struct Feature {
  std::uint32_t id;
  float value;
};

// One item scores one request, whose features lie between two offsets. Nothing here guards against a bad id:
// Kernway checks every index.
KW_KERNEL void score(std::span<const Feature> features, std::span<const std::uint32_t> offsets,
                     std::span<const float> weights, std::span<float> scores) {
  const std::size_t request = kw::global_id();
  float sum = 0;
  for (std::uint32_t k = offsets[request]; k < offsets[request + 1]; ++k)
    sum += weights[features[k].id] * features[k].value;
  scores[request] = sum;
}
