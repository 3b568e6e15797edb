#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/algorithms/explanation.hpp>
#include <kernway/algorithms/matmul.hpp>

namespace matmul_support {

/// Floats are small whole numbers, so that their sums are exact in any order.
template <class T>
std::vector<T> random_matrix(std::size_t elements, std::mt19937_64& random) {
  std::vector<T> matrix(elements);
  for (T& element : matrix)
    element =
        std::is_integral_v<T> ? static_cast<T>(random()) : static_cast<T>(static_cast<int>(random() % 9) - 3);
  return matrix;
}

template <class Result, class T>
std::vector<Result> plain_product(const T* a, const T* b, const kw::MatmulShape& shape) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
  const auto [rows, columns, depth, transpose_a, transpose_b] = shape;
  std::vector<Result> c;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      Sum sum = 0;
      for (std::size_t step = 0; step < depth; ++step) {
        sum += static_cast<Sum>(a[transpose_a ? step * rows + row : row * depth + step]) *
               static_cast<Sum>(b[transpose_b ? column * depth + step : step * columns + column]);
      }
      c.push_back(static_cast<Result>(sum));
    }
  }
  return c;
}

/// Multiplies views, into an output that is full of NaN. Returns the library that did it, if any.
template <class T, class Result = T>
std::string check_product(const kw::Target& target, const kw::MatmulShape& shape) {
  SCOPED_TRACE(testing::Message() << shape.rows << " by " << shape.columns << " by " << shape.depth
                                  << ", transposes " << shape.transpose_a << shape.transpose_b);
  std::mt19937_64 random(shape.rows * 31 + shape.columns + shape.depth);
  const std::size_t a_size = shape.rows * shape.depth;
  const std::size_t b_size = shape.depth * shape.columns;
  const std::size_t c_size = shape.rows * shape.columns;
  const std::vector<T> operands = random_matrix<T>(1 + a_size + b_size, random);
  kw::Buffer<T> inputs{operands};
  std::vector<Result> expected(c_size + 2, std::numeric_limits<Result>::quiet_NaN());
  expected.front() = expected.back() = static_cast<Result>(77);
  kw::Buffer<Result> output{expected};
  std::ranges::copy(plain_product<Result>(operands.data() + 1, operands.data() + 1 + a_size, shape),
                    expected.begin() + 1);

  const kw::Explanation explanation = kw::explain(target, [&](const kw::Target& explained) {
    kw::matmul(explained, inputs.view(1, a_size), inputs.view(1 + a_size, b_size), output.view(1, c_size),
               shape);
  });
  const std::vector<Result> found = output.read();
  EXPECT_EQ(std::ranges::mismatch(found, expected).in1 - found.begin(), std::ssize(found));
  return explanation.launches.empty() ? "" : explanation.launches.front().library;
}

/// With either operand transposed or not. Returns "some" unless one library, or none, did all four.
template <class T, class Result = T>
std::string check_products(const kw::Target& target, std::size_t rows, std::size_t columns,
                           std::size_t depth) {
  std::string library = check_product<T, Result>(target, {rows, columns, depth});
  for (const int way : {1, 2, 3}) {
    if (check_product<T, Result>(target, {rows, columns, depth, way % 2 == 1, way >= 2}) != library)
      library = "some";
  }
  return library;
}

}  // namespace matmul_support
