// The matrix product in tiles of shared memory.
#pragma once

#include "algorithms/kernels/matmul_thin.hpp"

namespace kw::library {

inline constexpr unsigned tile_group_side = 16;
inline constexpr unsigned tile_depth = tile_group_side;
/// An item's rows and columns come in runs of this length, which a GPU reads from shared memory at once.
inline constexpr unsigned tile_run = 4;

inline unsigned place_in_tile_group(std::size_t dimension) {
  return static_cast<unsigned>(local_id(dimension)) % tile_group_side;
}

/// An item's share in bringing one operand to shared memory. The operand has `lines` rows or columns.
template <class T, unsigned reach>
struct TileFeed {
  using Tile = SumOf<T>[tile_depth][tile_group_side * reach + tile_run];

  // Neighbouring items read neighbouring elements, whichever way the operand lies.
  TileFeed(std::span<const T> matrix, std::size_t lines, std::size_t depth, bool runs_in_depth,
           std::size_t first_line)
      : matrix(matrix),
        own_line(runs_in_depth ? place_in_tile_group(1) : place_in_tile_group(0)),
        own_step(runs_in_depth ? place_in_tile_group(0) : place_in_tile_group(1)),
        lines_left(static_cast<unsigned>(std::min<std::size_t>(lines - first_line, tile_group_side * reach))),
        line_stride(runs_in_depth ? depth : 1),
        depth_stride(runs_in_depth ? 1 : lines),
        start((first_line + own_line) * line_stride) {}

  void fetch(std::size_t first_step, std::size_t end) {
    const std::size_t step = first_step + own_step;
    std::size_t index = start + step * depth_stride;
    for_each_index<reach>([&](unsigned i) {
      const bool exists = step < end && own_line + i * tile_group_side < lines_left;
      fetched[i] = exists ? SumOf<T>(matrix[index]) : 0;
      index += tile_group_side * line_stride;
    });
  }

  void deliver(Tile& tile) const {
    for_each_index<reach>([&](unsigned i) { tile[own_step][own_line + i * tile_group_side] = fetched[i]; });
  }

  std::span<const T> matrix;
  unsigned own_line, own_step, lines_left;
  std::size_t line_stride, depth_stride, start;
  SumOf<T> fetched[reach];
};

/// A group of 16 by 16 items computes a tile of `c`, and each item `reach` by `reach` of its elements. Along
/// z, each group takes `slice` steps of the depth, and writes a matrix of its own.
template <class T, class Result, class Reach>
void multiply_tiles(std::span<const T> a, std::span<const T> b, std::span<Result> c, std::size_t rows,
                    std::size_t columns, std::size_t depth, bool transpose_a, bool transpose_b,
                    std::size_t slice, Reach /*reach*/) {
  constexpr unsigned reach = Reach::value;
  constexpr unsigned side = tile_group_side * reach;
  using Feed = TileFeed<T, reach>;
  alignas(16) KW_SHARED typename Feed::Tile a_tile;
  alignas(16) KW_SHARED typename Feed::Tile b_tile;
  const auto place = [](std::size_t dimension, unsigned i) {
    return i / tile_run * (tile_run * tile_group_side) + place_in_tile_group(dimension) * tile_run +
           i % tile_run;
  };

  const std::size_t first_row = group_id(1) * side;
  const std::size_t first_column = group_id(0) * side;
  const std::size_t begin = group_id(2) * slice;
  const std::size_t end = std::min(begin + slice, depth);
  Feed a_feed(a, rows, depth, !transpose_a, first_row);
  Feed b_feed(b, columns, depth, transpose_b, first_column);
  a_feed.fetch(begin, end);
  b_feed.fetch(begin, end);

  SumOf<T> sums[reach][reach] = {};
  for (std::size_t done = begin; done < end; done += tile_depth) {
    a_feed.deliver(a_tile);
    b_feed.deliver(b_tile);
    barrier();
    // The next tiles are on their way while these are multiplied.
    a_feed.fetch(done + tile_depth, end);
    b_feed.fetch(done + tile_depth, end);
    for (unsigned step = 0; step < tile_depth; ++step) {
      for_each_index<reach * reach>([&](unsigned i) {
        sums[i / reach][i % reach] += a_tile[step][place(1, i / reach)] * b_tile[step][place(0, i % reach)];
      });
    }
    barrier();
  }

  for_each_index<reach * reach>([&](unsigned i) {
    const std::size_t row = first_row + place(1, i / reach);
    const std::size_t column = first_column + place(0, i % reach);
    if (row < rows && column < columns)
      c[(group_id(2) * rows + row) * columns + column] = static_cast<Result>(sums[i / reach][i % reach]);
  });
}

/// Providers know this by its name and parameters: see providers/routines.hpp.
template <class T, class Result>
void matmul_by_library(std::span<const T> a, std::span<const T> b, std::span<Result> c, std::size_t rows,
                       std::size_t columns, std::size_t depth, bool transpose_a, bool transpose_b) {
  multiply_tiles(a, b, c, rows, columns, depth, transpose_a, transpose_b, depth,
                 std::integral_constant<std::size_t, tile_run>{});
}

}  // namespace kw::library
