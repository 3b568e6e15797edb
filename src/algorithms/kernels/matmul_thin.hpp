// Matrix products with a few rows or columns, which take as long as reading the wide operand does. Element
// `step` of an operand's `line` lies at `line * line_stride + step * depth_stride`. A stride may be a
// constant.
#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

template <class T>
using SumOf = std::conditional_t<detail::ShortFloat<T>, float, T>;

/// Items are the wide operand's lines, the thin one's, and slices of the depth. Each slice has a result of
/// its own.
template <class T, class Result, class Stride>
void multiply_across(std::span<const T> wide, Stride line_stride, std::size_t depth_stride,
                     std::span<const T> thin, std::size_t thin_line_stride, std::size_t thin_depth_stride,
                     std::span<Result> results, std::size_t result_stride, std::size_t thin_result_stride,
                     std::size_t depth, std::size_t slice) {
  const std::size_t begin = global_id(2) * slice;
  const std::size_t end = std::min(begin + slice, depth);
  SumOf<T> sum = 0;
  for (std::size_t step = begin; step < end; ++step) {
    sum += SumOf<T>(wide[global_id(0) * line_stride + step * depth_stride]) *
           SumOf<T>(thin[global_id(1) * thin_line_stride + step * thin_depth_stride]);
  }
  results[global_id(2) * global_size(0) * global_size(1) + global_id(0) * result_stride +
          global_id(1) * thin_result_stride] = static_cast<Result>(sum);
}

/// Items are lanes that take steps of the depth in turn, the thin operand's lines, and the slices of each of
/// the wide one's lines. Each lane of each slice has a result of its own.
template <class T, class Stride, class ThinStride>
void multiply_along(std::span<const T> wide, std::size_t line_stride, Stride depth_stride,
                    std::span<const T> thin, std::size_t thin_line_stride, ThinStride thin_depth_stride,
                    std::span<SumOf<T>> results, std::size_t result_stride, std::size_t thin_result_stride,
                    std::size_t depth, std::size_t slice, std::size_t lines) {
  const std::size_t lanes = global_size(0);
  const std::size_t line = global_id(2) % lines;
  const std::size_t own_slice = global_id(2) / lines;
  const std::size_t end = std::min((own_slice + 1) * slice, depth);
  const auto product = [&](std::size_t step) {
    return SumOf<T>(wide[line * line_stride + step * depth_stride]) *
           SumOf<T>(thin[global_id(1) * thin_line_stride + step * thin_depth_stride]);
  };
  SumOf<T> sum = 0;
  std::size_t done = own_slice * slice;
  for (; done + lanes <= end; done += lanes) sum += product(done + global_id(0));
  if (done + global_id(0) < end) sum += product(done + global_id(0));
  results[(own_slice * lanes + global_id(0)) * lines * global_size(1) + line * result_stride +
          global_id(1) * thin_result_stride] = sum;
}

/// Adds up each `at_once` of `count` matrices.
template <class Sum, class Result>
void add_matrices(std::span<const Sum> parts, std::span<Result> sums, std::size_t count,
                  std::size_t at_once) {
  const std::size_t begin = global_id(1) * at_once;
  const std::size_t end = std::min(begin + at_once, count);
  Sum sum = 0;
  for (std::size_t part = begin; part < end; ++part) sum += parts[part * global_size(0) + global_id(0)];
  sums[global_id(1) * global_size(0) + global_id(0)] = static_cast<Result>(sum);
}

}  // namespace kw::library
