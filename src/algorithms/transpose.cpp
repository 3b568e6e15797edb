#include <algorithm>

#include <kernway/algorithms/transpose.hpp>

#include "algorithms/checks.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view transpose_kernels = "algorithms/kernels/transpose.hpp";
constexpr std::size_t transposed_side = 32;

/// Only the bits matter, so types of one size can share a kernel.
Column as_plain_words(const Column& column) {
  return {column.bytes, {ElementType::Kind::aggregate, column.type.size, column.type.alignment}};
}

void transpose_by_tiles(Work& work, const Column& input, MatrixShape shape, const Column& output) {
  constexpr std::size_t group_rows = 8;
  const Extent items(round_up(shape.columns, transposed_side),
                     divide_up(shape.rows, transposed_side) * group_rows);
  work.launch({transpose_kernels, "transpose_tiles"},
              {.items = items, .group = {transposed_side, group_rows}},
              {constant(transposed_side), input, shape.rows, shape.columns, writable(output)});
}

void transpose_directly(Work& work, const Column& input, MatrixShape shape, const Column& output) {
  // Scattered reads cost less than scattered writes, but x must be long enough to fill vectors.
  const bool reads_in_order = shape.rows < std::min(shape.columns, transposed_side);
  const Extent items = reads_in_order ? Extent(shape.columns, shape.rows) : Extent(shape.rows, shape.columns);
  work.launch({transpose_kernels, "transpose"}, items,
              {constant(reads_in_order ? 1 : 0), input, writable(output)});
}

}  // namespace

void transpose(const Target& target, const Column& input, MatrixShape shape, const Column& output) {
  Work work(target, "transpose");
  require_shape(work, "the input", input, shape);
  require_same_size(work, "the input", input, "the output", output);
  require_apart(work, output, "the input", input);
  if (input.size() == 0) return;
  // Larger elements would not fit a tile, and are long enough to be read alone.
  constexpr std::size_t largest_tiled_element = 16;
  const bool suits_tiles = work.style() == Style::tiles && input.type.size <= largest_tiled_element &&
                           std::min(shape.rows, shape.columns) >= transposed_side / 2;
  (suits_tiles ? transpose_by_tiles : transpose_directly)(work, as_plain_words(input), shape,
                                                          as_plain_words(output));
  work.finish();
}

}  // namespace kw::detail
