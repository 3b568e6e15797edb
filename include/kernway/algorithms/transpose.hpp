#pragma once

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/matrix_shape.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {
void transpose(const Target& target, const Column& input, MatrixShape shape, const Column& output);
}  // namespace detail

/// The columns of the input, which has this shape, become the rows of the output.
template <detail::WritableBuffer Output>
void transpose(const Target& target, const Buffer<detail::ElementOf<Output>>& input, MatrixShape shape,
               Output&& output) {
  detail::transpose(target, detail::Column::of(input), shape, detail::Column::of(output));
}

}  // namespace kw
