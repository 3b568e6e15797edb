#pragma once

#include <cstdint>
#include <cstdio>

#include <kernway/kernel.hpp>

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

KW_KERNEL void say(int number) { std::printf("said %d\n", number); }

KW_KERNEL void shift(std::span<int> data) { data[kw::global_id()] = data[kw::global_id() + 1]; }

KW_KERNEL void spin(std::span<int> flag) {
  while (kw::atomic_load(flag[0]) == 0) {
  }
  flag[0] = 0;
}

KW_KERNEL void own_group_size(std::span<std::uint32_t> sizes) {
  sizes[kw::global_id()] = static_cast<std::uint32_t>(kw::group_size());
}

KW_KERNEL void score(std::span<const std::uint32_t> features, std::span<const std::uint32_t> offsets,
                     std::span<const float> weights, float bias, std::span<float> scores) {
  const std::size_t i = kw::global_id();
  float sum = bias;
  for (const std::uint32_t feature : features.subspan(offsets[i], offsets[i + 1] - offsets[i]))
    sum += weights[feature];
  scores[i] = sum;
}

namespace image {

KW_KERNEL void invert(std::span<int> pixels) { pixels[kw::global_id()] = 255 - pixels[kw::global_id()]; }

template <class T>
KW_KERNEL void scale(T factor, std::span<T> data) {
  data[kw::global_id()] *= factor;
}

}  // namespace image
