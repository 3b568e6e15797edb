#pragma once

#include <cmath>
#include <cstdio>

#include <kernway/kernel.hpp>

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  y[kw::global_id()] += a * x[kw::global_id()];
}

KW_KERNEL void reciprocal(std::span<const float> x, std::span<float> y) {
  y[kw::global_id()] = 1 / x[kw::global_id()];
}

KW_KERNEL void logarithm(std::span<float> y) { y[kw::global_id()] = std::log(y[kw::global_id()]); }

KW_KERNEL void widen(std::span<const float> x, std::span<double> y) { y[0] = x[0] / 3; }

KW_KERNEL void third(std::span<double> y) { y[0] /= 3; }

KW_KERNEL void total(std::span<const float> x, std::span<float> sum) {
  for (const float term : x) sum[0] += term;
}

/// Its result shows how the arguments overlap.
KW_KERNEL void chain(std::span<const int> before, std::span<int> first, std::span<int> second) {
  first[1] += 10;
  second[0] += before[2];
}

KW_KERNEL void greet() { std::printf("hello\n"); }
