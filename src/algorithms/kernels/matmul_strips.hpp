// The matrix product for caches and vector registers.
#pragma once

#include "algorithms/kernels/matmul_thin.hpp"

namespace kw::library {

/// Copies a matrix of `width` columns into strips, each row-major and as wide as the launch. Items are the
/// columns of a strip, the rows, and the strips.
template <class T, class Stride>
void pack_strips(std::span<const T> matrix, std::size_t start, std::size_t row_stride, Stride column_stride,
                 std::size_t width, std::span<SumOf<T>> strips) {
  const std::size_t column = global_id(2) * global_size(0) + global_id(0);
  SumOf<T> value = 0;
  if (column < width) value = matrix[start + global_id(1) * row_stride + column * column_stride];
  strips[(global_id(2) * global_size(1) + global_id(1)) * global_size(0) + global_id(0)] = value;
}

/// Items are the lanes of a vector, bands of `height` rows of `a`, and blocks of strips of `b`. A strip is
/// `vectors` wide. The band stays in the first cache, the block in the second, and the sums in registers.
template <class T, class Height, class Lanes, class Vectors>
void multiply_strips(std::span<const T> a, std::size_t a_stride, std::span<const T> strips, std::span<T> c,
                     std::size_t rows, std::size_t columns, std::size_t depth, std::size_t block_strips,
                     bool accumulates, Height height, Lanes lanes, Vectors vectors) {
  constexpr std::size_t width = lanes * vectors;
  const std::size_t first_row = global_id(1) * height;
  // Measured from the band and the strip, the edges do not send a whole block to the compiler's general body.
  const std::size_t rows_left = rows - first_row;
  const std::size_t begin = global_id(2) * block_strips;
  const std::size_t end = std::min(begin + block_strips, (columns + width - 1) / width);
  for (std::size_t strip = begin; strip < end; ++strip) {
    T sums[height][vectors] = {};
    for (std::size_t step = 0; step < depth; ++step) {
      for_each_index<height * vectors>([&](std::size_t i) {
        const std::size_t row = first_row + std::min(i / vectors, rows_left - 1);
        sums[i / vectors][i % vectors] +=
            a[row * a_stride + step] *
            strips[(strip * depth + step) * width + i % vectors * lanes + global_id(0)];
      });
    }
    for_each_index<height * vectors>([&](std::size_t i) {
      const std::size_t column = i % vectors * lanes + global_id(0);
      if (i / vectors >= rows_left || column >= columns - strip * width) return;
      T& result = c[(first_row + i / vectors) * columns + strip * width + column];
      result = (accumulates ? result : 0) + sums[i / vectors][i % vectors];
    });
  }
}

}  // namespace kw::library
