#pragma once

#include <kernway/kernel.hpp>

#include "formulas.hpp"

namespace bench::kernels {

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

KW_KERNEL void black_scholes(std::span<const float> spot, std::span<const float> strike,
                             std::span<const float> years, std::span<float> price) {
  const std::size_t i = kw::global_id();
  price[i] = call_price(spot[i], strike[i], years[i]);
}

KW_KERNEL void mandelbrot(int size, std::span<int> counts) {
  const std::size_t column = kw::global_id(0), row = kw::global_id(1);
  counts[row * size + column] = escape_time(static_cast<int>(column), static_cast<int>(row), size);
}

/// `acceleration` holds all x components, then all y, then all z.
KW_KERNEL void nbody(std::span<const float> x, std::span<const float> y, std::span<const float> z,
                     std::span<const float> mass, std::span<float> acceleration) {
  const std::size_t i = kw::global_id(), count = mass.size();
  const float own_x = x[i], own_y = y[i], own_z = z[i];
  float ax = 0, ay = 0, az = 0;
  for (std::size_t j = 0; j < count; ++j) {
    const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
    const float pull = attraction(dx, dy, dz, mass[j]);
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  acceleration[i] = ax;
  acceleration[count + i] = ay;
  acceleration[2 * count + i] = az;
}

KW_KERNEL void stencil(std::size_t size, std::span<const float> in, std::span<float> out) {
  const std::size_t column = kw::global_id(0), row = kw::global_id(1), i = row * size + column;
  if (column == 0 || row == 0 || column == size - 1 || row == size - 1) {
    out[i] = in[i];
  } else {
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]);
  }
}

inline constexpr std::size_t tile = 16;

/// Groups are `tile` by `tile`, and `size` is a multiple of that.
KW_KERNEL void matmul(std::size_t size, std::span<const float> a, std::span<const float> b,
                      std::span<float> c) {
  KW_SHARED float a_tile[tile][tile];
  KW_SHARED float b_tile[tile][tile];
  const std::size_t column = kw::global_id(0), row = kw::global_id(1);
  const std::size_t x = kw::local_id(0), y = kw::local_id(1);
  float sum = 0;
  for (std::size_t start = 0; start < size; start += tile) {
    a_tile[y][x] = a[row * size + start + x];
    b_tile[y][x] = b[(start + y) * size + column];
    kw::barrier();
    for (std::size_t k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    kw::barrier();
  }
  c[row * size + column] = sum;
}

KW_KERNEL void histogram(std::span<const std::uint8_t> bytes, std::span<std::uint32_t> bins) {
  kw::atomic_add(bins[bytes[kw::global_id()]], 1);
}

inline constexpr std::size_t bytes_per_item = 64;

/// Groups have an item per bin, and each counts a block of the bytes in its own memory.
KW_KERNEL void histogram_shared(std::span<const std::uint8_t> bytes, std::span<std::uint32_t> bins) {
  KW_SHARED std::uint32_t own_bins[bin_count];
  const std::size_t item = kw::local_id(), block = kw::group_id() * bin_count * bytes_per_item;
  own_bins[item] = 0;
  kw::barrier();
  for (std::size_t k = 0; k < bytes_per_item; ++k)
    kw::atomic_add(own_bins[bytes[block + k * bin_count + item]], 1);
  kw::barrier();
  kw::atomic_add(bins[item], own_bins[item]);
}

KW_KERNEL void csr(std::span<const int> row_starts, std::span<const int> columns,
                   std::span<const float> values, std::span<const float> x, std::span<float> y) {
  const std::size_t row = kw::global_id();
  float sum = 0;
  for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

}  // namespace bench::kernels
