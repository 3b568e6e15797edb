#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <optional>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {

void fft(const Target& target, const Column& input, const Column& output, std::optional<std::size_t> length,
         bool is_inverse);

template <class Output, class T>
concept ComplexOutput = WritableBuffer<Output> && std::same_as<ElementOf<Output>, std::complex<T>> &&
                        (std::same_as<T, float> || std::same_as<T, double>);

}  // namespace detail

/// `output[k]` is the sum of `input[j] * exp(-2 pi i j k / n)`. With a `length`, the buffers hold signals of
/// that many points one after another, and each is transformed. The output may be the input.
template <class T, detail::ComplexOutput<T> Output>
void fft(const Target& target, const Buffer<std::complex<T>>& input, Output&& output,
         std::optional<std::size_t> length = {}) {
  detail::fft(target, detail::Column::of(input), detail::Column::of(output), length, false);
}

/// Undoes kw::fft: the exponent is positive, and the sum is divided by n.
template <class T, detail::ComplexOutput<T> Output>
void inverse_fft(const Target& target, const Buffer<std::complex<T>>& input, Output&& output,
                 std::optional<std::size_t> length = {}) {
  detail::fft(target, detail::Column::of(input), detail::Column::of(output), length, true);
}

}  // namespace kw
