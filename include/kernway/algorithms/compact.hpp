#pragma once

#include <concepts>
#include <vector>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {
Column compact(const Target& target, const std::vector<Column>& inputs, const Function& predicate);
}  // namespace detail

/// A new buffer of the elements for which the predicate holds, in their order.
template <class T, class Predicate>
[[nodiscard]] Buffer<T> compact(const Target& target, const Buffer<T>& input, const Predicate& predicate) {
  return detail::compact(target, {detail::Column::of(input)}, detail::function_of<bool, T>(predicate))
      .template as<T>();
}

/// A new buffer of the elements whose flags are not zero, in their order.
template <class T, std::integral Flag>
[[nodiscard]] Buffer<T> compact(const Target& target, const Buffer<T>& input, const Buffer<Flag>& flags) {
  return detail::compact(target, {detail::Column::of(input), detail::Column::of(flags)},
                         detail::function_of<bool, T, Flag>(column<1>))
      .template as<T>();
}

}  // namespace kw
