#pragma once

#include <cstddef>
#include <type_traits>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

/// Of `c = a * b`, where `a` is `rows` by `depth` and `b` is `depth` by `columns`.
struct MatmulShape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  /// The buffer holds the operand's transpose.
  bool transpose_a = false;
  bool transpose_b = false;
};

namespace detail {
void matmul(const Target& target, const Column& a, const Column& b, const Column& c,
            const MatmulShape& shape);
}  // namespace detail

/// `c = a * b`, all row-major. 16-bit floats are summed as floats, and `c` may then hold floats.
template <class T, detail::WritableBuffer Output>
void matmul(const Target& target, const Buffer<T>& a, const Buffer<T>& b, Output&& c,
            const MatmulShape& shape) {
  using Result = detail::ElementOf<Output>;
  static_assert(detail::Float<T> || (std::is_integral_v<T> && sizeof(T) >= 4),
                "kw::matmul takes floats of any size, and integers of 32 or 64 bits");
  static_assert(std::is_same_v<Result, T> || (detail::ShortFloat<T> && std::is_same_v<Result, float>),
                "the product has its operands' type, or float if those have 16 bits");
  detail::matmul(target, detail::Column::of(a), detail::Column::of(b), detail::Column::of(c), shape);
}

}  // namespace kw
