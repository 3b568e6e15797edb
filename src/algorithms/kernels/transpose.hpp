#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

/// An item for each element, with x along the input's rows if `ReadsInOrder`, and else along the output's.
template <class ReadsInOrder, class T>
void transpose(ReadsInOrder, std::span<const T> input, std::span<T> output) {
  const std::size_t in_order = global_id(1) * global_size(0) + global_id(0);
  const std::size_t across = global_id(0) * global_size(1) + global_id(1);
  if constexpr (ReadsInOrder::value != 0) {
    output[across] = input[in_order];
  } else {
    output[in_order] = input[across];
  }
}

/// A group for each square of the input, which it turns in shared memory, so that both sides go in order.
template <class Side, class T>
void transpose_tiles(Side, std::span<const T> input, std::size_t rows, std::size_t columns,
                     std::span<T> output) {
  constexpr std::size_t side = Side::value;
  // The extra element puts a column in different banks.
  KW_SHARED T tile[side][side + 1];
  const std::size_t top = group_id(1) * side;
  const std::size_t left = group_id(0) * side;
  const std::size_t x = local_id(0);
  for (std::size_t y = local_id(1); y < side; y += group_size(1)) {
    if (top + y < rows && left + x < columns) tile[y][x] = input[(top + y) * columns + left + x];
  }
  barrier();
  for (std::size_t y = local_id(1); y < side; y += group_size(1)) {
    if (left + y < columns && top + x < rows) output[(left + y) * rows + top + x] = tile[x][y];
  }
}

}  // namespace kw::library
