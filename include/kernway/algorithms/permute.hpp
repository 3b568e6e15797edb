// Both throw kw::Error, which names the first bad index, before they write anything.
#pragma once

#include <concepts>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {
void gather(const Target& target, const Column& input, const Column& indices, const Column& output);
void scatter(const Target& target, const Column& input, const Column& indices, const Column& output);
}  // namespace detail

/// `output[i] = input[indices[i]]`.
template <detail::WritableBuffer Output, std::integral Index>
void gather(const Target& target, const Buffer<detail::ElementOf<Output>>& input,
            const Buffer<Index>& indices, Output&& output) {
  detail::gather(target, detail::Column::of(input), detail::Column::of(indices), detail::Column::of(output));
}

/// `output[indices[i]] = input[i]`. Of equal indices the last wins, and other elements keep their values.
template <detail::WritableBuffer Output, std::integral Index>
void scatter(const Target& target, const Buffer<detail::ElementOf<Output>>& input,
             const Buffer<Index>& indices, Output&& output) {
  detail::scatter(target, detail::Column::of(input), detail::Column::of(indices), detail::Column::of(output));
}

}  // namespace kw
