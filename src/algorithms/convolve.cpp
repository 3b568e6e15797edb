#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <kernway/algorithms/convolve.hpp>

#include "algorithms/checks.hpp"
#include "base/rounding.hpp"

namespace kw {

std::size_t convolved_size(std::size_t signal, std::size_t filter, Convolution part) {
  if (signal == 0 || filter == 0) return 0;
  if (part == Convolution::same) return signal;
  return part == Convolution::full ? signal + filter - 1
                                   : std::max(signal, filter) - std::min(signal, filter) + 1;
}

MatrixShape convolved_shape(MatrixShape image, MatrixShape filter, Convolution part) {
  return {convolved_size(image.rows, filter.rows, part), convolved_size(image.columns, filter.columns, part)};
}

namespace detail {
namespace {

/// Where the part starts in the full convolution.
std::size_t start_of(Convolution part, std::size_t signal, std::size_t filter) {
  if (part == Convolution::full) return 0;
  return part == Convolution::same ? (filter - 1) / 2 : std::min(signal, filter) - 1;
}

bool fits_within(MatrixShape inner, MatrixShape outer) {
  return inner.rows <= outer.rows && inner.columns <= outer.columns;
}

struct Picture {
  Column pixels;
  MatrixShape shape;
};

void run_convolution(Work& work, Picture image, Picture filter, const Column& output, Convolution part) {
  // Single columns lie in memory as rows do, and those fill vectors.
  if (image.shape.columns == 1 && filter.shape.columns == 1) {
    for (Picture* picture : {&image, &filter}) std::swap(picture->shape.rows, picture->shape.columns);
  }
  const MatrixShape shape = convolved_shape(image.shape, filter.shape, part);
  const std::size_t top = start_of(part, image.shape.rows, filter.shape.rows);
  const std::size_t left = start_of(part, image.shape.columns, filter.shape.columns);
  // The two commute, and an item visits every column of the filter.
  if (filter.shape.columns > image.shape.columns) std::swap(image, filter);
  constexpr std::size_t strips = 4;
  work.launch({"algorithms/kernels/convolve.hpp", "convolve"},
              Extent(divide_up(shape.columns, strips), shape.rows),
              {constant(strips), image.pixels, image.shape.rows, image.shape.columns, filter.pixels,
               filter.shape.rows, filter.shape.columns, top, left, shape.columns, writable(output)});
}

}  // namespace

void convolve(const Target& target, const Column& image, MatrixShape image_shape, const Column& filter,
              MatrixShape filter_shape, const Column& output, Convolution part) {
  Work work(target, "convolve");
  require_shape(work, "the image", image, image_shape);
  require_shape(work, "the filter", filter, filter_shape);
  const MatrixShape shape = convolved_shape(image_shape, filter_shape, part);
  const bool is_empty = image.size() == 0 || filter.size() == 0;
  if (part == Convolution::valid && !is_empty && !fits_within(filter_shape, image_shape) &&
      !fits_within(image_shape, filter_shape)) {
    work.refuse(fmt::format(
        "no part is valid, since neither of the {} x {} image and the {} x {} filter fits in the other",
        image_shape.rows, image_shape.columns, filter_shape.rows, filter_shape.columns));
  }
  require_shape(work, "the output", output, shape);
  require_apart(work, output, "the input", image);
  require_apart(work, output, "the filter", filter);
  if (is_empty) return;
  run_convolution(work, {image, image_shape}, {filter, filter_shape}, output, part);
  work.finish();
}

}  // namespace detail
}  // namespace kw
