#pragma once

#include <cmath>
#include <span>

#include <kernway/kernel.hpp>

namespace modes {

KW_KERNEL void multiply_add(std::span<const float> in, std::span<float> out) {
  const float a = in[kw::global_id()], literal = 4097;
  out[2 * kw::global_id()] = a * a - 16785408.F;
  out[2 * kw::global_id() + 1] = literal * literal - 16785408.F;
}

KW_KERNEL void count_nans(std::span<const float> in, std::span<int> count) {
  if (std::isnan(in[kw::global_id()])) kw::atomic_add(count[0], 1);
}

KW_KERNEL void tempting_rewrites(std::span<const float> in, std::span<float> out) {
  const float x = in[kw::global_id()];
  float* next = &out[kw::global_id() * 6];
  for (const float result : {(x + 1e8F) - 1e8F, x / 3, x - x, 1 / std::sqrt(x), x / x, x + 0.0F})
    *next++ = result;
}

KW_KERNEL void smooth_formula(std::span<const float> in, std::span<float> out) {
  const float x = in[kw::global_id()];
  out[kw::global_id()] = std::exp(-x / 7) / std::sqrt(x * x + 1) + std::log(x + 2) * (2 + std::sin(x));
}

}  // namespace modes
