#pragma once

#include <vector>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {
void fill(const Target& target, const Column& output, const Value& value);
void transform(const Target& target, const std::vector<Column>& inputs, const Column& output,
               const Function& function);
}  // namespace detail

template <detail::WritableBuffer Output>
void fill(const Target& target, Output&& output, const detail::ElementOf<Output>& value) {
  detail::fill(target, detail::Column::of(output), detail::Value::of(value));
}

/// `output[i] = function(input[i])`. The output may be the input.
template <class T, detail::WritableBuffer Output, class F>
void transform(const Target& target, const Buffer<T>& input, Output&& output, const F& function) {
  detail::transform(target, {detail::Column::of(input)}, detail::Column::of(output),
                    detail::function_of<detail::ElementOf<Output>, T>(function));
}

/// `output[i] = function(left[i], right[i])`. The output may be either input.
template <class Left, class Right, detail::WritableBuffer Output, class F>
void transform(const Target& target, const Buffer<Left>& left, const Buffer<Right>& right, Output&& output,
               const F& function) {
  detail::transform(target, {detail::Column::of(left), detail::Column::of(right)}, detail::Column::of(output),
                    detail::function_of<detail::ElementOf<Output>, Left, Right>(function));
}

}  // namespace kw
