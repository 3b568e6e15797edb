// Both overwrite `counts`, which has an integer for each bin, and leave out what falls in no bin.
#pragma once

#include <concepts>
#include <type_traits>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {

void histogram(const Target& target, const Column& input, const Column& counts);
void histogram(const Target& target, const Column& input, const Column& counts, long double low,
               long double high);

template <class Given>
concept CountBuffer =
    WritableBuffer<Given> && std::integral<ElementOf<Given>> && !std::same_as<ElementOf<Given>, bool>;

}  // namespace detail

/// `counts[k]` is the number of elements that equal k.
template <class T, detail::CountBuffer Counts>
  requires std::integral<T> || std::is_enum_v<T>
void histogram(const Target& target, const Buffer<T>& input, Counts&& counts) {
  detail::histogram(target, detail::Column::of(input), detail::Column::of(counts));
}

/// Cuts the range from `low` up to, but not including, `high` into bins of equal width.
template <detail::Number T, detail::CountBuffer Counts>
void histogram(const Target& target, const Buffer<T>& input, Counts&& counts, long double low,
               long double high) {
  detail::histogram(target, detail::Column::of(input), detail::Column::of(counts), low, high);
}

}  // namespace kw
