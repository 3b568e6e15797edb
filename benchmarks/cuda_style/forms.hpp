// With ../kernels.hpp, the KW_KERNEL forms of kernels.cu: spans, std::size_t and no range guards.
#pragma once

#include "../kernels.hpp"

namespace bench::kernels {

KW_KERNEL void strided_saxpy(float a, std::span<const float> x, std::span<float> y) {
  for (std::size_t i = kw::global_id(); i < y.size(); i += kw::global_size()) y[i] += a * x[i];
}

KW_KERNEL void plain_matmul(std::size_t size, std::span<const float> a, std::span<const float> b,
                            std::span<float> c) {
  const std::size_t column = kw::global_id(0), row = kw::global_id(1);
  float sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += a[row * size + k] * b[k * size + column];
  c[row * size + column] = sum;
}

KW_KERNEL void reduction(std::span<const float> values, std::span<float> sums) {
  const std::span partial = kw::dynamic_shared<float>();
  const std::size_t own = kw::local_id();
  partial[own] = values[kw::global_id()];
  kw::barrier();
  for (std::size_t step = kw::group_size() / 2; step > 0; step /= 2) {
    if (own < step) partial[own] += partial[own + step];
    kw::barrier();
  }
  if (own == 0) sums[kw::group_id()] = partial[0];
}

KW_KERNEL void strided_reduction(std::span<const float> values, std::span<float> sums) {
  const std::span partial = kw::dynamic_shared<float>();
  const std::size_t own = kw::local_id();
  float sum = 0;
  for (std::size_t i = kw::global_id(); i < values.size(); i += kw::global_size()) sum += values[i];
  partial[own] = sum;
  kw::barrier();
  for (std::size_t step = kw::group_size() / 2; step > 0; step /= 2) {
    if (own < step) partial[own] += partial[own + step];
    kw::barrier();
  }
  if (own == 0) sums[kw::group_id()] = partial[0];
}

KW_KERNEL void warp_sums(std::span<const float> values, std::span<float> sums) {
  const std::size_t i = kw::global_id();
  float sum = values[i];
  for (std::size_t step = kw::subgroup_size() / 2; step > 0; step /= 2)
    sum += kw::subgroup_shuffle(sum, kw::subgroup_lane() ^ step);
  if (kw::subgroup_lane() == 0) sums[i / kw::subgroup_size()] = sum;
}

}  // namespace bench::kernels
