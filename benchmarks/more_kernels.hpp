// Kernels of other shapes than those in kernels.hpp, written with no thought for how Kernway compiles them.
#pragma once

#include <kernway/kernel.hpp>

#include "more_items.hpp"

namespace bench::kernels {

KW_KERNEL void particles(float dt, std::span<Particle> state) {
  const std::size_t i = kw::global_id();
  state[i] = advanced(state[i], dt);
}

KW_KERNEL void blur(int width, int height, std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
  const int x = static_cast<int>(kw::global_id(0)), y = static_cast<int>(kw::global_id(1));
  out[y * width + x] = blurred(x, y, width, height, in);
}

KW_KERNEL void softmax(int columns, std::span<const float> in, std::span<float> out) {
  softmax_row(static_cast<int>(kw::global_id()), columns, in, out);
}

KW_KERNEL void monte_carlo(std::uint32_t seed, int draws, std::span<int> hits) {
  const auto i = static_cast<std::uint32_t>(kw::global_id());
  hits[i] = circle_hits(i, seed, draws);
}

KW_KERNEL void haversine(double to_latitude, double to_longitude, std::span<const double> latitude,
                         std::span<const double> longitude, std::span<double> distance) {
  const std::size_t i = kw::global_id();
  distance[i] = great_circle(latitude[i], longitude[i], to_latitude, to_longitude);
}

KW_KERNEL void kmeans(std::span<const float> points, std::span<const float> centres, std::span<int> labels) {
  const std::size_t i = kw::global_id();
  labels[i] = nearest_centre(i, points, centres);
}

/// Groups have `reduction_group` items, and all are full.
KW_KERNEL void reduction(std::span<const float> values, std::span<float> sums) {
  KW_SHARED float partial[reduction_group];
  const int item = static_cast<int>(kw::local_id());
  partial[item] = values[kw::global_id()];
  kw::barrier();
  for (int step = reduction_group / 2; step > 0; step /= 2) {
    if (item < step) partial[item] += partial[item + step];
    kw::barrier();
  }
  if (item == 0) sums[kw::group_id()] = partial[0];
}

}  // namespace bench::kernels
