// The matrix product in tiles of shared memory.
#pragma once

#include "algorithms/kernels/matmul_thin.hpp"

namespace kw::library {

inline constexpr unsigned tile_group_side = 16;
inline constexpr unsigned tile_group_items = tile_group_side * tile_group_side;
inline constexpr unsigned tile_depth = 16;
/// An item's rows and columns come in runs of this length, which a GPU reads from shared memory at once.
inline constexpr unsigned tile_run = 4;

/// An item's share in bringing one operand to shared memory. The operand has `lines` rows or columns.
template <class T, unsigned side>
struct TileFeed {
  static constexpr unsigned share = side * tile_depth / tile_group_items;
  using Tile = SumOf<T>[tile_depth][side + tile_run];

  // Neighbouring items read neighbouring elements, whichever way the operand lies.
  TileFeed(std::span<const T> matrix, std::size_t lines, std::size_t depth, bool runs_in_depth,
           std::size_t first_line)
      : matrix(matrix),
        line_stride(runs_in_depth ? depth : 1),
        depth_stride(runs_in_depth ? 1 : lines),
        start(first_line * line_stride),
        lines_left(static_cast<unsigned>(std::min<std::size_t>(lines - first_line, side))),
        own_line(runs_in_depth ? item() / tile_depth : item() % side),
        own_step(runs_in_depth ? item() % tile_depth : item() / side),
        line_advance(runs_in_depth ? tile_group_items / tile_depth : 0),
        step_advance(runs_in_depth ? 0 : tile_group_items / side) {}

  static unsigned item() { return static_cast<unsigned>(local_id(1) * tile_group_side + local_id(0)); }

  void fetch(std::size_t first_step, std::size_t end) {
    for_each_index<share>([&](auto i) {
      const unsigned line = own_line + i * line_advance;
      const std::size_t step = first_step + (own_step + i * step_advance);
      const bool exists = line < lines_left && step < end;
      fetched[i] = exists ? SumOf<T>(matrix[start + line * line_stride + step * depth_stride]) : 0;
    });
  }

  void deliver(Tile& tile) const {
    for_each_index<share>([&](auto i) {
      tile[(own_step + i * step_advance) % tile_depth][(own_line + i * line_advance) % side] = fetched[i];
    });
  }

  std::span<const T> matrix;
  std::size_t line_stride, depth_stride, start;
  unsigned lines_left, own_line, own_step, line_advance, step_advance;
  SumOf<T> fetched[share];
};

/// A group of 16 by 16 items computes a tile of `c`, and each item `reach` by `reach` of its elements. Along
/// z, each group takes `slice` steps of the depth, and writes a matrix of its own.
template <class T, class Result, class Reach>
void multiply_tiles(std::span<const T> a, std::span<const T> b, std::span<Result> c, std::size_t rows,
                    std::size_t columns, std::size_t depth, bool transpose_a, bool transpose_b,
                    std::size_t slice, Reach /*reach*/) {
  constexpr unsigned reach = Reach::value;
  constexpr unsigned side = tile_group_side * reach;
  using Feed = TileFeed<T, side>;
  alignas(32) KW_SHARED typename Feed::Tile a_tile;
  alignas(32) KW_SHARED typename Feed::Tile b_tile;
  const auto place = [](std::size_t dimension, unsigned i) {
    const auto own = static_cast<unsigned>(local_id(dimension)) % tile_group_side;
    return i / tile_run * (tile_run * tile_group_side) + own * tile_run + i % tile_run;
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
      for_each_index<reach * reach>([&](auto i) {
        sums[i / reach][i % reach] += a_tile[step][place(1, i / reach)] * b_tile[step][place(0, i % reach)];
      });
    }
    barrier();
  }

  for_each_index<reach * reach>([&](auto i) {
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
