// Running totals. Numbers are first converted to the output's type, and the output may be the input. An
// operation must be associative, but need not commute.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {

struct ScanRequest {
  Column input;
  std::optional<Column> heads;
  Column output;
  Function operation;
  /// Makes the scan exclusive.
  std::optional<Value> initial;
};

void scan(const Target& target, const ScanRequest& request);

template <class T, class Total, class Operation>
void scan(const Target& target, const Buffer<T>& input, std::optional<Column> heads,
          const Buffer<Total>& output, const Operation& operation, std::optional<Value> initial) {
  static_assert(std::is_same_v<T, Total> || (Scalar<T> && Scalar<Total>),
                "a scan converts only numbers; transform the input to the output's type first");
  static_assert(!Float<T> || Float<Total>, "an integer output would drop each fraction before it is added");
  scan(target, {Column::of(input), std::move(heads), Column::of(output),
                function_of<Total, Total, Total>(operation), std::move(initial)});
}

}  // namespace detail

/// `output[i]` is the fold of the input up to and including element i.
template <class T, detail::WritableBuffer Output, class Operation = std::plus<>>
void inclusive_scan(const Target& target, const Buffer<T>& input, Output&& output,
                    const Operation& operation = {}) {
  detail::scan(target, input, std::nullopt, output, operation, std::nullopt);
}

/// `output[i]` is the fold of `initial` and the elements before i.
template <class T, detail::WritableBuffer Output, class Operation = std::plus<>>
void exclusive_scan(const Target& target, const Buffer<T>& input, Output&& output,
                    const detail::ElementOf<Output>& initial = {}, const Operation& operation = {}) {
  detail::scan(target, input, std::nullopt, output, operation, detail::Value::of(initial));
}

/// An inclusive scan that starts anew wherever `heads` is not zero.
template <class T, std::integral Flag, detail::WritableBuffer Output, class Operation = std::plus<>>
void segmented_inclusive_scan(const Target& target, const Buffer<T>& input, const Buffer<Flag>& heads,
                              Output&& output, const Operation& operation = {}) {
  detail::scan(target, input, detail::Column::of(heads), output, operation, std::nullopt);
}

/// An exclusive scan that starts anew, from `initial`, wherever `heads` is not zero.
template <class T, std::integral Flag, detail::WritableBuffer Output, class Operation = std::plus<>>
void segmented_exclusive_scan(const Target& target, const Buffer<T>& input, const Buffer<Flag>& heads,
                              Output&& output, const detail::ElementOf<Output>& initial = {},
                              const Operation& operation = {}) {
  detail::scan(target, input, detail::Column::of(heads), output, operation, detail::Value::of(initial));
}

}  // namespace kw
