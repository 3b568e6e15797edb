#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace bench {

using Floats = std::span<const float>;
using Ints = std::span<const int>;

/// Another way to run the workloads. Each function takes the arguments of the kernel with its name.
struct Peer {
  std::string name;
  std::string description;

  void (*saxpy)(float a, Floats x, std::span<float> y);
  void (*black_scholes)(Floats spot, Floats strike, Floats years, std::span<float> price);
  void (*mandelbrot)(int size, std::span<int> counts);
  void (*nbody)(Floats x, Floats y, Floats z, Floats mass, std::span<float> acceleration);
  void (*stencil)(std::size_t size, Floats in, std::span<float> out);
  void (*matmul)(std::size_t size, Floats a, Floats b, std::span<float> c);
  void (*histogram)(std::span<const std::uint8_t> bytes, std::span<std::uint32_t> bins);
  void (*csr)(Ints row_starts, Ints columns, Floats values, Floats x, std::span<float> y);
};

Peer openmp_peer(std::size_t thread_count);

}  // namespace bench
