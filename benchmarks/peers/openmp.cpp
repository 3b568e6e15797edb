// The workloads of kernels.hpp as loops, for g++ and Clang.
#include <algorithm>
#include <cstdint>

#include "../formulas.hpp"
#include "slots.hpp"

namespace bench {
namespace {

void saxpy(float a, Floats x, std::span<float> y) {
#pragma omp parallel for simd firstprivate(a, x, y)
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += a * x[i];
}

void black_scholes(Floats spot, Floats strike, Floats years, std::span<float> price) {
#pragma omp parallel for simd firstprivate(spot, strike, years, price)
  for (std::size_t i = 0; i < price.size(); ++i) price[i] = call_price(spot[i], strike[i], years[i]);
}

void mandelbrot(int size, std::span<int> counts) {
#pragma omp parallel for schedule(dynamic) firstprivate(size, counts)
  for (int row = 0; row < size; ++row) {
#pragma omp simd
    for (int column = 0; column < size; ++column)
      counts[row * size + column] = escape_time(column, row, size);
  }
}

void nbody(Floats x, Floats y, Floats z, Floats mass, std::span<float> acceleration) {
  const std::size_t count = mass.size();
#pragma omp parallel for firstprivate(x, y, z, mass, acceleration)
  for (std::size_t i = 0; i < count; ++i) {
    const float own_x = x[i], own_y = y[i], own_z = z[i];
    float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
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
}

void stencil(std::size_t size, Floats in, std::span<float> out) {
  std::ranges::copy(in.first(size), out.begin());
  std::ranges::copy(in.last(size), out.last(size).begin());
#pragma omp parallel for firstprivate(size, in, out)
  for (std::size_t row = 1; row < size - 1; ++row) {
    const std::size_t first = row * size, last = first + size - 1;
    out[first] = in[first];
#pragma omp simd
    for (std::size_t i = first + 1; i < last; ++i) {
      out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]);
    }
    out[last] = in[last];
  }
}

void matmul(std::size_t size, Floats a, Floats b, std::span<float> c) {
#pragma omp parallel for firstprivate(size, a, b, c)
  for (std::size_t i = 0; i < size; ++i) {
    float* __restrict row = &c[i * size];
    std::fill_n(row, size, 0.0f);
    for (std::size_t k = 0; k < size; ++k) {
      const float factor = a[i * size + k];
#pragma omp simd
      for (std::size_t j = 0; j < size; ++j) row[j] += factor * b[k * size + j];
    }
  }
}

void histogram(std::span<const std::uint8_t> bytes, std::span<std::uint32_t> bins) {
#pragma omp parallel firstprivate(bytes)
  {
    std::uint32_t own_bins[bin_count] = {};
#pragma omp for nowait
    for (std::size_t i = 0; i < bytes.size(); ++i) ++own_bins[bytes[i]];
#pragma omp critical
    for (std::size_t bin = 0; bin < bin_count; ++bin) bins[bin] += own_bins[bin];
  }
}

void csr(Ints row_starts, Ints columns, Floats values, Floats x, std::span<float> y) {
#pragma omp parallel for schedule(dynamic, 4096) firstprivate(row_starts, columns, values, x, y)
  for (std::size_t row = 0; row < y.size(); ++row) {
    float sum = 0;
    for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

}  // namespace

BENCH_EXPORT(saxpy)
BENCH_EXPORT(black_scholes)
BENCH_EXPORT(mandelbrot)
BENCH_EXPORT(nbody)
BENCH_EXPORT(stencil)
BENCH_EXPORT(matmul)
BENCH_EXPORT(histogram)
BENCH_EXPORT(csr)

}  // namespace bench

#ifdef __clang__
// Clang 19 calls this after a dynamic schedule. Older versions of libomp lack it, and need no such call.
extern "C" void __kmpc_dispatch_deinit(void* /*location*/, int /*thread*/) {}
#endif
