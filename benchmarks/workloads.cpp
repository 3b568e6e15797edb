// The data for kernels.hpp, and the result that serial code in double precision expects of it.
#include "workloads.hpp"

#include <array>
#include <complex>
#include <numbers>

#include "contest.hpp"
#include "kernels.hpp"

namespace bench {
namespace {

Contest saxpy(double scale) {
  const std::size_t count = scaled(32 * mebi, scale);
  constexpr float a = 1.5f, y = 0.25f;
  const std::vector x = uniform_floats(count, 1, 2, 1);
  const auto expected = [x](std::size_t i) { return y + double{a} * x[i]; };
  Contest made = contest<float>({.items = count}, {count, y, expected, 1e-6}, a, x);
  made.reads_output = true;
  return made;
}

Contest black_scholes(double scale) {
  const std::size_t count = scaled(4 * mebi, scale);
  const std::vector spot = uniform_floats(count, 5, 30, 1), strike = uniform_floats(count, 1, 100, 2),
                    years = uniform_floats(count, 0.25f, 10, 3);
  const auto expected = [&](std::size_t i) {
    const auto cdf = [](double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; };
    const double spread = volatility * std::sqrt(double{years[i]});
    const double discounted = strike[i] * std::exp(-double{interest_rate} * years[i]);
    const double d1 = std::log(spot[i] / discounted) / spread + spread / 2;
    return spot[i] * cdf(d1) - discounted * cdf(d1 - spread);
  };
  return contest<float>({.items = count}, {count, unwritten, tabulated(count, expected), 1e-4}, spot, strike,
                        years);
}

Contest mandelbrot(double scale) {
  const std::size_t size = scaled(2048, std::sqrt(scale)), count = size * size;
  const auto expected = [size](std::size_t i) {
    const std::size_t row = i / size, column = i % size;
    const std::complex c(-2 + 3.0 * column / size, -1.5 + 3.0 * row / size);
    int iteration = 0;
    for (std::complex<double> z; iteration < max_iterations && std::norm(z) <= 4; z = z * z + c) ++iteration;
    return iteration;
  };
  // On the edge of the set the count is chaotic, so there rounding changes it.
  return contest<int>({.items = {size, size}}, {count, -1, tabulated(count, expected), 0, count / 200},
                      static_cast<int>(size));
}

Contest nbody(double scale) {
  const std::size_t count = scaled(8192, std::sqrt(scale));
  const std::array position = {uniform_floats(count, -1, 1, 1), uniform_floats(count, -1, 1, 2),
                               uniform_floats(count, -1, 1, 3)};
  const std::vector mass = uniform_floats(count, 0, 0.01f, 4);
  std::vector<double> acceleration(3 * count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      const auto along = [&](std::size_t axis) { return double{position[axis][j]} - position[axis][i]; };
      const double square = softening + along(0) * along(0) + along(1) * along(1) + along(2) * along(2);
      const double pull = mass[j] / (square * std::sqrt(square));
      for (std::size_t axis = 0; axis < 3; ++axis) acceleration[axis * count + i] += pull * along(axis);
    }
  }
  const auto expected = [acceleration](std::size_t i) { return acceleration[i]; };
  Contest made = contest<float>({.items = count}, {3 * count, unwritten, expected, 1e-4}, position[0],
                                position[1], position[2], mass);
  made.operations = 20 * std::pow(count, 2);
  return made;
}

Contest stencil(double scale) {
  const std::size_t size = scaled(4096, std::sqrt(scale));
  const std::vector in = uniform_floats(size * size, 0, 1, 1);
  const auto expected = [in, size](std::size_t i) -> double {
    const auto is_border = [size](std::size_t position) { return position == 0 || position == size - 1; };
    if (is_border(i / size) || is_border(i % size)) return in[i];
    return (double{in[i]} + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]) / 5;
  };
  return contest<float>({.items = {size, size}}, {in.size(), unwritten, expected, 1e-6}, size, in);
}

Contest matmul(double scale) {
  const std::size_t size = scaled(1024, std::cbrt(scale));
  const std::vector a = uniform_floats(size * size, -1, 1, 1), b = uniform_floats(size * size, -1, 1, 2);
  std::vector<double> c(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = 0; k < size; ++k) {
      for (std::size_t j = 0; j < size; ++j) c[i * size + j] += double{a[i * size + k]} * b[k * size + j];
    }
  }
  Contest made = contest<float>({.items = {size, size}, .group = {kernels::tile, kernels::tile}},
                                {c.size(), unwritten, [c](std::size_t i) { return c[i]; }, 2e-4}, size, a, b);
  made.operations = 2 * std::pow(size, 3);
  return made;
}

Contest histogram(double scale) {
  constexpr std::size_t block = bin_count * kernels::bytes_per_item;
  const std::vector bytes = random_bytes((scaled(32 * mebi, scale) + block - 1) / block * block);
  std::array<std::uint32_t, bin_count> counts{};
  for (const std::uint8_t byte : bytes) ++counts[byte];
  return contest<std::uint32_t>({.items = bytes.size()},
                                {bin_count, 0, [counts](std::size_t i) { return counts[i]; }}, bytes);
}

Contest histogram_shared(double scale) {
  Contest made = histogram(scale);
  made.shape = {.items = made.shape.items[0] / kernels::bytes_per_item, .group = bin_count};
  return made;
}

Contest csr(double scale) {
  const std::size_t rows = scaled(mebi, scale);
  std::mt19937 random(1);
  std::lognormal_distribution<double> row_length(std::log(10.0), 1);
  std::uniform_int_distribution<int> any_column(0, static_cast<int>(rows) - 1);
  std::vector<int> row_starts = {0}, columns;
  for (std::size_t row = 0; row < rows; ++row) {
    std::generate_n(std::back_inserter(columns), std::lround(row_length(random)),
                    [&] { return any_column(random); });
    std::sort(columns.begin() + row_starts.back(), columns.end());
    row_starts.push_back(static_cast<int>(columns.size()));
  }
  const std::vector values = uniform_floats(columns.size(), -1, 1, 2), x = uniform_floats(rows, -1, 1, 3);
  const auto expected = [&](std::size_t row) {
    double sum = 0;
    for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += double{values[k]} * x[columns[k]];
    return sum;
  };
  return contest<float>({.items = rows}, {rows, unwritten, tabulated(rows, expected), 1e-4}, row_starts,
                        columns, values, x);
}

}  // namespace

std::vector<kw::Argument> Contest::arguments() const {
  std::vector<kw::Argument> all;
  all.reserve(operands.size());
  for (const Operand& operand : operands) all.push_back(operand.argument);
  return all;
}

std::span<const Workload> classic_workloads() {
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
