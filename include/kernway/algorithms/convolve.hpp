// Convolution as SciPy defines it: the filter is flipped, and nothing lies outside the signal.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/matrix_shape.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

/// Which part of a convolution is wanted.
enum class Convolution : std::uint8_t {
  full,   ///< Wherever the two overlap.
  same,   ///< The middle of that, as large as the signal.
  valid,  ///< Where the smaller lies wholly within the larger.
};

/// The size that the output must have. It is 0 if either input is empty.
[[nodiscard]] std::size_t convolved_size(std::size_t signal, std::size_t filter,
                                         Convolution part = Convolution::full);
[[nodiscard]] MatrixShape convolved_shape(MatrixShape image, MatrixShape filter,
                                          Convolution part = Convolution::full);

namespace detail {

void convolve(const Target& target, const Column& image, MatrixShape image_shape, const Column& filter,
              MatrixShape filter_shape, const Column& output, Convolution part);

template <class Output>
concept NumberOutput =
    WritableBuffer<Output> && Number<ElementOf<Output>> && !std::same_as<ElementOf<Output>, bool>;

}  // namespace detail

template <detail::NumberOutput Output>
void convolve(const Target& target, const Buffer<detail::ElementOf<Output>>& image, MatrixShape image_shape,
              const Buffer<detail::ElementOf<Output>>& filter, MatrixShape filter_shape, Output&& output,
              Convolution part = Convolution::full) {
  detail::convolve(target, detail::Column::of(image), image_shape, detail::Column::of(filter), filter_shape,
                   detail::Column::of(output), part);
}

/// In the full convolution, `output[i]` is the sum of `signal[i - j] * filter[j]`.
template <detail::NumberOutput Output>
void convolve(const Target& target, const Buffer<detail::ElementOf<Output>>& signal,
              const Buffer<detail::ElementOf<Output>>& filter, Output&& output,
              Convolution part = Convolution::full) {
  kw::convolve(target, signal, {1, signal.size()}, filter, {1, filter.size()}, output, part);
}

}  // namespace kw
