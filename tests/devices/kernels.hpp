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

KW_KERNEL void mean(int count, std::span<const float> x, std::span<float> result) {
  kw::atomic_add(result[0], x[kw::global_id()] / static_cast<float>(count));
}

KW_KERNEL void dot(std::span<const float> x, std::span<const float> y, std::span<float> result) {
  float sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += x[i] * y[i];
  result[0] = sum;
}

/// Each result is far smaller than the terms that lead to it.
KW_KERNEL void shrink(std::span<const float> x, std::span<float> capped, std::span<float> damped,
                      std::span<float> unit, std::span<float> squared) {
  const float large = x[0] * x[0] + x[1];
  capped[0] = large < 1 ? large : 1;
  float rest = large;
  while (rest > 1) rest *= 0.9F;
  damped[0] = rest;
  unit[0] = x[0] / (std::sqrt(large) + 1e-9F);
  squared[0] = (x[1] - x[0]) * (x[1] - x[0]);
}

KW_KERNEL void enlist(std::span<int> list, std::span<int> count) {
  list[kw::atomic_add(count[0], 1)] = static_cast<int>(kw::global_id());
}

/// Its result shows how the arguments overlap.
KW_KERNEL void chain(std::span<const int> before, std::span<int> first, std::span<int> second) {
  first[1] += 10;
  second[0] += before[2];
}

KW_KERNEL void greet(std::span<int> marks) {
  std::printf("hello\n");
  marks[0] = 1;
}
