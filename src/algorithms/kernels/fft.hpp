// The passes of Stockham's transform. A pass sees each signal as a matrix of `height` rows. It transforms
// each column j = q + stride * p, multiplies result r by the twiddle of p and r, and writes it to q + stride
// * (height * p + r). The first pass has a stride of 1. The last has p = 0 alone, and so works in place.
#pragma once

#include "algorithms/kernels/butterflies.hpp"

namespace kw::library {

/// A column that one item has to itself. On a CPU, the columns of neighbouring items share vectors.
template <class Point, std::size_t capacity>
struct OwnColumn {
  Point points[capacity];

  Point& operator[](std::size_t index) { return points[index]; }
  void end_stage() const {}

  template <class Visit>
  void for_each_butterfly(const Stage& stage, const Visit& visit) const {
    for (std::size_t block = 0; block < stage.blocks; ++block) {
      for (std::size_t j = 0; j < stage.step; ++j)
        visit(block * stage.radix * stage.step + j, j * stage.blocks);
    }
  }
};

/// A column in shared memory, and one of the items that work on it.
template <class Point>
struct SharedColumn {
  Point* points;
  std::uint32_t worker;
  std::uint32_t workers;
  bool exists;

  Point& operator[](std::size_t index) { return points[index]; }
  void end_stage() const { barrier(); }

  template <class Visit>
  void for_each_share(std::size_t count, const Visit& visit) const {
    for (std::uint32_t index = worker; exists && index < count; index += workers) visit(index);
  }

  template <class Visit>
  void for_each_butterfly(const Stage& stage, const Visit& visit) const {
    for_each_share(stage.blocks * stage.step, [&](std::uint32_t index) {
      const std::uint32_t j = index % static_cast<std::uint32_t>(stage.step);
      visit((index - j) * stage.radix + j, j * stage.blocks);
    });
  }
};

/// Two at a time, so that a vector of items moves 16 bytes of each one's row at once.
template <class Stored, class Result>
void write_row(std::span<Stored> output, std::size_t first, std::size_t count, const Result& result) {
  for (std::size_t pair = 0; pair < count / 2; ++pair) {
    const auto even = result(2 * pair);
    const auto odd = result(2 * pair + 1);
    assign(output[first + 2 * pair], even);
    assign(output[first + 2 * pair + 1], odd);
  }
  if (count % 2 != 0) assign(output[first + count - 1], result(count - 1));
}

// In each kernel, `before` weights what it reads and `after` what it writes, and `places` says where in the
// column each result is left. Twiddles are products of one of `coarse` and one of `fine`, so that both are
// small.

/// The only pass, with an item for each signal.
template <class Capacity, class Radix, class Stored>
void fft_only_pass(Capacity, Radix, std::span<const Stored> input, std::span<Stored> output,
                   std::span<const std::uint32_t> stages, std::span<const std::uint32_t> places,
                   std::span<const Stored> roots, const Stored& before, const Stored& after) {
  const std::size_t height = places.size();
  const std::size_t first = global_id() * height;
  OwnColumn<ComplexOf<Stored>, Capacity::value> column;
  for (std::size_t r = 0; r < height; ++r)
    column[r] = to_complex(input[first + r]).weighted(to_complex(before));
  transform_column<Radix::value>(column, stages, roots);
  write_row(output, first, height,
            [&](std::size_t r) { return column[places[r]].weighted(to_complex(after)); });
}

/// Its items are the fine and the coarse part of p, and the signal.
template <class Capacity, class Radix, class Stored>
void fft_first_pass(Capacity, Radix, std::span<const Stored> input, std::span<Stored> output,
                    std::span<const std::uint32_t> stages, std::span<const std::uint32_t> places,
                    std::span<const Stored> roots, std::span<const Stored> coarse,
                    std::span<const Stored> fine, std::size_t width, const Stored& before) {
  const std::size_t height = places.size();
  const std::size_t p = global_id(1) * global_size(0) + global_id(0);
  if (p >= width) return;
  const std::size_t signal = global_id(2) * width * height;
  OwnColumn<ComplexOf<Stored>, Capacity::value> column;
  for (std::size_t r = 0; r < height; ++r)
    column[r] = to_complex(input[signal + r * width + p]).weighted(to_complex(before));
  transform_column<Radix::value>(column, stages, roots);
  write_row(output, signal + p * height, height, [&](std::size_t r) {
    return column[places[r]] * (to_complex(coarse[global_id(1) * height + r]) *
                                to_complex(fine[r * global_size(0) + global_id(0)]));
  });
}

/// Its items are q, p and the signal. All of p is coarse.
template <class Capacity, class Radix, class Stored>
void fft_later_pass(Capacity, Radix, std::span<const Stored> input, std::span<Stored> output,
                    std::span<const std::uint32_t> stages, std::span<const std::uint32_t> places,
                    std::span<const Stored> roots, std::span<const Stored> coarse, const Stored& after) {
  const std::size_t height = places.size();
  const std::size_t stride = global_size(0);
  const std::size_t width = stride * global_size(1);
  const std::size_t p = global_id(1);
  const std::size_t first = global_id(2) * width * height + global_id(0);
  OwnColumn<ComplexOf<Stored>, Capacity::value> column;
  for (std::size_t r = 0; r < height; ++r) column[r] = to_complex(input[first + stride * p + r * width]);
  transform_column<Radix::value>(column, stages, roots);
  for (std::size_t r = 0; r < height; ++r) {
    auto result = column[places[r]];
    if (p != 0) result = result * to_complex(coarse[p * height + r]);
    assign(output[first + stride * (height * p + r)], result.weighted(to_complex(after)));
  }
}

/// Any pass, with a group for each `columns` columns, which divide its size.
template <class Capacity, class Radix, class Stored>
void fft_tiled_pass(Capacity, Radix, std::span<const Stored> input, std::span<Stored> output,
                    std::span<const std::uint32_t> stages, std::span<const std::uint32_t> places,
                    std::span<const Stored> roots, std::span<const Stored> coarse,
                    std::span<const Stored> fine, std::size_t width, std::size_t stride,
                    std::uint32_t columns, const Stored& before, const Stored& after) {
  using Point = ComplexOf<Stored>;
  KW_SHARED Point tile[Capacity::value];
  const std::size_t height = places.size();
  const auto item = static_cast<std::uint32_t>(local_id());
  const std::uint32_t workers = static_cast<std::uint32_t>(group_size()) / columns;
  std::size_t signal = 0;
  std::size_t j = 0;
  // Neighbouring items take whatever is neighbouring in memory. An odd pitch keeps them in different banks.
  const auto take_column = [&](bool is_contiguous) {
    const std::uint32_t own = is_contiguous ? item / workers : item % columns;
    const std::size_t index = group_id() * columns + own;
    j = index % width;
    signal = (index - j) * height;
    return SharedColumn<Point>{tile + own * (height | 1U), is_contiguous ? item % workers : item / columns,
                               workers, signal < input.size()};
  };

  SharedColumn<Point> column = take_column(width == 1);
  column.for_each_share(height, [&](std::size_t r) {
    column[r] = to_complex(input[signal + r * width + j]).weighted(to_complex(before));
  });
  barrier();
  column = take_column(false);
  transform_column<Radix::value>(column, stages, roots);

  column = take_column(stride == 1);
  const std::size_t p = j / stride;
  const std::size_t fine_count = fine.size() / height;
  const std::size_t coarse_row = p / fine_count * height;
  const std::size_t fine_part = p % fine_count;
  const std::size_t first = signal + j % stride + stride * height * p;
  column.for_each_share(height, [&](std::size_t r) {
    Point result = column[places[r]];
    if (p != 0)
      result = result * (to_complex(coarse[coarse_row + r]) * to_complex(fine[r * fine_count + fine_part]));
    assign(output[first + stride * r], result.weighted(to_complex(after)));
  });
}

/// A step of Bluestein's algorithm, whose items are a place and a signal. It multiplies each signal of
/// `input` by `factors`, and cuts it short or pads it with zeros.
template <class Stored>
void fft_modulate(std::span<const Stored> input, std::size_t input_length, std::span<const Stored> factors,
                  std::span<Stored> output, const Stored& before, const Stored& after) {
  const std::size_t k = global_id(0);
  ComplexOf<Stored> result{0, 0};
  if (k < input_length) {
    result = to_complex(input[global_id(1) * input_length + k]).weighted(to_complex(before)) *
             to_complex(factors[k]);
  }
  assign(output[global_id(1) * global_size(0) + k], result.weighted(to_complex(after)));
}

}  // namespace kw::library
