#pragma once

#include <cmath>

#include <kernway/kernel.hpp>

KW_KERNEL void strict_saxpy(float a, std::span<const float> x, std::span<float> y) {
  y[kw::global_id()] += a * x[kw::global_id()];
}

KW_KERNEL void strict_exp(std::span<float> y) { y[0] = std::exp(y[0]); }
