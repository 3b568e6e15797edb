#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

/// The output is `columns` wide, and starts at `top` and `left` of the full convolution. An item sums
/// `Strips` elements of a row, a launch's width apart, so that its additions do not wait for each other.
template <class Strips, class T>
void convolve(Strips, std::span<const T> image, std::size_t image_rows, std::size_t image_columns,
              std::span<const T> filter, std::size_t filter_rows, std::size_t filter_columns, std::size_t top,
              std::size_t left, std::size_t columns, std::span<T> output) {
  using Sum = std::conditional_t<detail::ShortFloat<T>, float, T>;
  Sum sums[Strips::value]{};
  const std::size_t y = top + global_id(1);
  const std::size_t first_row = y < image_rows ? 0 : y - image_rows + 1;
  const std::size_t end_row = std::min(y + 1, filter_rows);
  for (std::size_t row = first_row; row < end_row; ++row) {
    for (std::size_t column = 0; column < filter_columns; ++column) {
      const Sum weight = filter[row * filter_columns + column];
      for_each_index<Strips::value>([&](auto strip) {
        // Left of the image, it wraps.
        const std::size_t x = left + strip * global_size(0) + global_id(0) - column;
        if (x < image_columns) sums[strip] += weight * static_cast<Sum>(image[(y - row) * image_columns + x]);
      });
    }
  }
  for_each_index<Strips::value>([&](auto strip) {
    const std::size_t x = strip * global_size(0) + global_id(0);
    if (x < columns) output[global_id(1) * columns + x] = sums[strip];
  });
}

}  // namespace kw::library
