// Each workload's data, and the result that serial code in double precision expects of it.
#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>

#include "kernels.hpp"

namespace bench {
namespace {

constexpr std::size_t mebi = 1 << 20;
constexpr float unwritten = std::numeric_limits<float>::quiet_NaN();

std::vector<float> uniform_floats(std::size_t count, float low, float high, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return uniform(random); });
  return values;
}

/// Calls `function` with the arguments, each buffer as a span of its own memory.
template <class Function, class First, class... Rest>
void call_in_place(const Function& function, First first, const Rest&... rest) {
  const auto go_on = [&](auto argument) {
    if constexpr (sizeof...(Rest) == 0) {
      function(argument);
    } else {
      call_in_place([&](auto... others) { function(argument, others...); }, rest...);
    }
  };
  if constexpr (std::is_arithmetic_v<First>) {
    go_on(first);
  } else {
    first.update_in_place(go_on);
  }
}

/// What a workload's last argument holds before and after one run.
template <class T>
struct Output {
  kw::Buffer<T> buffer;
  T start;
  std::function<double(std::size_t)> expected;
  /// Relative to the expected value, or to 1 if that is smaller.
  double tolerance = 0;
  std::size_t allowed_misses = 0;

  void check(std::span<const T> values) const {
    std::size_t misses = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double wanted = expected(i);
      if (std::abs(values[i] - wanted) <= tolerance * std::max(1.0, std::abs(wanted))) continue;
      if (++misses > allowed_misses || std::isnan(values[i]) || (values[i] == start && wanted != start)) {
        throw std::runtime_error(fmt::format("element {} is {}, not {}", i, values[i], wanted));
      }
    }
  }
};

template <class T>
Operand operand_of(T given) {
  if constexpr (std::is_arithmetic_v<T>) {
    const std::span bytes = std::as_bytes(std::span(&given, 1));
    return {given, {bytes.begin(), bytes.end()}, {}};
  } else {
    return {given, {}, given.untyped()};
  }
}

template <auto kernel, class PeerFunction, class T, class... Inputs>
Contest contest(PeerFunction Peer::* peer_function, const kw::LaunchShape& shape, Output<T> output,
                Inputs... inputs) {
  return {
      .shape = shape,
      .operands = {operand_of(inputs)..., operand_of(output.buffer)},
      .reset =
          [buffer = output.buffer, start = output.start]() mutable {
            buffer.write_in_place([&](std::span<T> values) { std::ranges::fill(values, start); });
          },
      .launch =
          [=, buffer = output.buffer](const kw::Device& device) mutable {
            return device.launch<kernel>(shape, inputs..., buffer);
          },
      .run_peer = [=, buffer = output.buffer](
                      const Peer& peer) { call_in_place(peer.*peer_function, inputs..., buffer); },
      .check =
          [output] { output.buffer.read_in_place([&](std::span<const T> values) { output.check(values); }); },
  };
}

Contest saxpy(std::size_t shrink) {
  const std::size_t count = 32 * mebi / (shrink * shrink);
  constexpr float a = 1.5f, y = 0.25f;
  const std::vector x = uniform_floats(count, 1, 2, 1);
  const auto expected = [x](std::size_t i) { return y + double{a} * x[i]; };
  return contest<kernels::saxpy>(&Peer::saxpy, {.items = count},
                                 Output<float>{kw::Buffer<float>(count), y, expected, 1e-6}, a,
                                 kw::Buffer{x});
}

Contest black_scholes(std::size_t shrink) {
  const std::size_t count = 4 * mebi / (shrink * shrink);
  const std::vector spot = uniform_floats(count, 5, 30, 1), strike = uniform_floats(count, 1, 100, 2),
                    years = uniform_floats(count, 0.25f, 10, 3);
  const auto expected = [=](std::size_t i) {
    const auto cdf = [](double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; };
    const double spread = volatility * std::sqrt(double{years[i]});
    const double discounted = strike[i] * std::exp(-double{interest_rate} * years[i]);
    const double d1 = std::log(spot[i] / discounted) / spread + spread / 2;
    return spot[i] * cdf(d1) - discounted * cdf(d1 - spread);
  };
  return contest<kernels::black_scholes>(&Peer::black_scholes, {.items = count},
                                         Output<float>{kw::Buffer<float>(count), unwritten, expected, 1e-4},
                                         kw::Buffer{spot}, kw::Buffer{strike}, kw::Buffer{years});
}

Contest mandelbrot(std::size_t shrink) {
  const std::size_t size = 2048 / shrink;
  const auto expected = [size](std::size_t i) {
    const std::size_t row = i / size, column = i % size;
    const std::complex c(-2 + 3.0 * column / size, -1.5 + 3.0 * row / size);
    int iteration = 0;
    for (std::complex<double> z; iteration < max_iterations && std::norm(z) <= 4; z = z * z + c) ++iteration;
    return iteration;
  };
  // On the edge of the set the count is chaotic, so there rounding changes it.
  const Output<int> counts{kw::Buffer<int>(size * size), -1, expected, 0, size * size / 200};
  return contest<kernels::mandelbrot>(&Peer::mandelbrot, {.items = {size, size}}, counts,
                                      static_cast<int>(size));
}

Contest nbody(std::size_t shrink) {
  const std::size_t count = 8192 / shrink;
  const std::array position = {uniform_floats(count, -1, 1, 1), uniform_floats(count, -1, 1, 2),
                               uniform_floats(count, -1, 1, 3)};
  const std::vector mass = uniform_floats(count, 0, 0.01f, 4);
  const auto expected = [=](std::size_t index) {
    const std::size_t i = index % count, axis = index / count;
    double sum = 0;
    for (std::size_t j = 0; j < count; ++j) {
      double square = softening;
      for (const std::vector<float>& along : position) square += std::pow(double{along[j]} - along[i], 2);
      sum += mass[j] * (double{position[axis][j]} - position[axis][i]) / (square * std::sqrt(square));
    }
    return sum;
  };
  return contest<kernels::nbody>(
      &Peer::nbody, {.items = count}, Output<float>{kw::Buffer<float>(3 * count), unwritten, expected, 1e-4},
      kw::Buffer{position[0]}, kw::Buffer{position[1]}, kw::Buffer{position[2]}, kw::Buffer{mass});
}

Contest stencil(std::size_t shrink) {
  const std::size_t size = 4096 / shrink;
  const std::vector in = uniform_floats(size * size, 0, 1, 1);
  const auto expected = [in, size](std::size_t i) -> double {
    const auto is_border = [size](std::size_t position) { return position == 0 || position == size - 1; };
    if (is_border(i / size) || is_border(i % size)) return in[i];
    return (double{in[i]} + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]) / 5;
  };
  return contest<kernels::stencil>(&Peer::stencil, {.items = {size, size}},
                                   Output<float>{kw::Buffer<float>(in.size()), unwritten, expected, 1e-6},
                                   size, kw::Buffer{in});
}

Contest matmul(std::size_t shrink) {
  const std::size_t size = 1024 / shrink;
  const std::vector a = uniform_floats(size * size, -1, 1, 1), b = uniform_floats(size * size, -1, 1, 2);
  std::vector<double> c(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = 0; k < size; ++k) {
      for (std::size_t j = 0; j < size; ++j) c[i * size + j] += double{a[i * size + k]} * b[k * size + j];
    }
  }
  const Output<float> product{kw::Buffer<float>(c.size()), unwritten, [c](std::size_t i) { return c[i]; },
                              2e-4};
  return contest<kernels::matmul>(&Peer::matmul,
                                  {.items = {size, size}, .group = {kernels::tile, kernels::tile}}, product,
                                  size, kw::Buffer{a}, kw::Buffer{b});
}

std::size_t histogram_bytes(std::size_t shrink) { return 32 * mebi / (shrink * shrink); }

template <auto kernel>
Contest histogram_by(std::size_t shrink, const kw::LaunchShape& shape) {
  std::vector<std::uint8_t> bytes(histogram_bytes(shrink));
  std::ranges::generate(bytes, std::mt19937(1));
  std::array<std::uint32_t, bin_count> counts{};
  for (const std::uint8_t byte : bytes) ++counts[byte];
  const Output<std::uint32_t> bins{kw::Buffer<std::uint32_t>(bin_count), 0,
                                   [counts](std::size_t i) { return counts[i]; }};
  return contest<kernel>(&Peer::histogram, shape, bins, kw::Buffer{bytes});
}

Contest histogram(std::size_t shrink) {
  return histogram_by<kernels::histogram>(shrink, {.items = histogram_bytes(shrink)});
}

Contest histogram_shared(std::size_t shrink) {
  return histogram_by<kernels::histogram_shared>(
      shrink, {.items = histogram_bytes(shrink) / kernels::bytes_per_item, .group = bin_count});
}

Contest csr(std::size_t shrink) {
  const int rows = static_cast<int>(mebi / (shrink * shrink));
  std::mt19937 random(1);
  std::lognormal_distribution<double> row_length(std::log(10.0), 1);
  std::uniform_int_distribution<int> any_column(0, rows - 1);
  std::vector<int> row_starts = {0}, columns;
  for (int row = 0; row < rows; ++row) {
    std::generate_n(std::back_inserter(columns), std::lround(row_length(random)),
                    [&] { return any_column(random); });
    std::sort(columns.begin() + row_starts.back(), columns.end());
    row_starts.push_back(static_cast<int>(columns.size()));
  }
  const std::vector values = uniform_floats(columns.size(), -1, 1, 2), x = uniform_floats(rows, -1, 1, 3);
  const auto expected = [=](std::size_t row) {
    double sum = 0;
    for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += double{values[k]} * x[columns[k]];
    return sum;
  };
  return contest<kernels::csr>(
      &Peer::csr, {.items = rows}, Output<float>{kw::Buffer<float>(rows), unwritten, expected, 1e-4},
      kw::Buffer{row_starts}, kw::Buffer{columns}, kw::Buffer{values}, kw::Buffer{x});
}

}  // namespace

std::span<const Workload> all_workloads() {
  static constexpr Workload workloads[] = {
      {"saxpy", "saxpy", "32 Mi floats", saxpy},
      {"black-scholes", "black_scholes", "4 Mi options", black_scholes},
      {"mandelbrot", "mandelbrot", "2048 x 2048, 256 iterations", mandelbrot},
      {"nbody", "nbody", "8192 bodies", nbody},
      {"stencil", "stencil", "5 points, 4096 x 4096", stencil},
      {"matmul", "matmul", "1024 x 1024", matmul},
      {"histogram", "histogram", "32 Mi bytes", histogram},
      {"histogram-shared", "histogram_shared", "32 Mi bytes", histogram_shared},
      {"csr", "csr", "1 Mi rows, median length 10", csr},
  };
  return workloads;
}

}  // namespace bench
