#pragma once

#include <concepts>
#include <cstdint>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {

template <class T>
concept SparseIndex =
    std::integral<T> && (sizeof(T) == sizeof(std::uint32_t) || sizeof(T) == sizeof(std::uint64_t));

void sparse_multiply(const Target& target, const Column& offsets, const Column& columns, const Column& values,
                     const Column& input, const Column& output);

}  // namespace detail

/// Compressed sparse rows. Row r has the entries from `offsets[r]` up to `offsets[r + 1]`, whose columns may
/// come in any order, and repeat.
template <class T, detail::SparseIndex Index = std::uint32_t, detail::SparseIndex Offset = Index>
struct CsrMatrix {
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  Buffer<T> values;
};

template <class T, class Index, class Offset>
CsrMatrix(Buffer<Offset>, Buffer<Index>, Buffer<T>) -> CsrMatrix<T, Index, Offset>;

/// `output = matrix * input`. The matrix has as many columns as the input has elements.
template <detail::WritableBuffer Output, class Index, class Offset>
void sparse_multiply(const Target& target, const CsrMatrix<detail::ElementOf<Output>, Index, Offset>& matrix,
                     const Buffer<detail::ElementOf<Output>>& input, Output&& output) {
  using T = detail::ElementOf<Output>;
  static_assert(std::is_arithmetic_v<T> && !std::same_as<T, bool>,
                "a sparse matrix holds floats, doubles or integers");
  using detail::Column;
  detail::sparse_multiply(target, Column::of(matrix.offsets), Column::of(matrix.columns),
                          Column::of(matrix.values), Column::of(input), Column::of(output));
}

}  // namespace kw
