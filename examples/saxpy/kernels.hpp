#pragma once

#include <kernway/kernel.hpp>

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}
