// The Fourier transform of one short column, in place, by decimation in frequency.
#pragma once

#include <numbers>

#include "algorithms/kernels/complex.hpp"

namespace kw::library {

template <class T>
void butterfly(Complex<T> (&x)[2]) {
  const Complex<T> difference = x[0] - x[1];
  x[0] = x[0] + x[1];
  x[1] = difference;
}

template <class T>
void butterfly(Complex<T> (&x)[3]) {
  const Complex<T> sum = x[1] + x[2];
  const Complex<T> even = x[0] - sum * T(0.5);
  const Complex<T> odd = (x[1] - x[2]).times_minus_i() * (std::numbers::sqrt3_v<T> / 2);
  x[0] = x[0] + sum;
  x[1] = even + odd;
  x[2] = even - odd;
}

template <class T>
void butterfly(Complex<T> (&x)[4]) {
  const Complex<T> even[] = {x[0] + x[2], x[0] - x[2]};
  const Complex<T> odd[] = {x[1] + x[3], (x[1] - x[3]).times_minus_i()};
  x[0] = even[0] + odd[0];
  x[1] = even[1] + odd[1];
  x[2] = even[0] - odd[0];
  x[3] = even[1] - odd[1];
}

template <class T>
void butterfly(Complex<T> (&x)[5]) {
  // Of one fifth of a turn, and of two.
  constexpr T cosines[] = {T(0.30901699437494742410), T(-0.80901699437494742410)};
  constexpr T sines[] = {T(0.95105651629515357212), T(0.58778525229247312917)};
  const Complex<T> sums[] = {x[1] + x[4], x[2] + x[3]};
  const Complex<T> differences[] = {(x[1] - x[4]).times_minus_i(), (x[2] - x[3]).times_minus_i()};
  const Complex<T> even[] = {x[0] + sums[0] * cosines[0] + sums[1] * cosines[1],
                             x[0] + sums[0] * cosines[1] + sums[1] * cosines[0]};
  const Complex<T> odd[] = {differences[0] * sines[0] + differences[1] * sines[1],
                            differences[0] * sines[1] - differences[1] * sines[0]};
  x[0] = x[0] + sums[0] + sums[1];
  x[1] = even[0] + odd[0];
  x[2] = even[1] + odd[1];
  x[3] = even[1] - odd[1];
  x[4] = even[0] - odd[0];
}

template <class T>
void butterfly(Complex<T> (&x)[8]) {
  constexpr T half_root = std::numbers::sqrt2_v<T> / 2;
  Complex<T> even[] = {x[0], x[2], x[4], x[6]};
  Complex<T> odd[] = {x[1], x[3], x[5], x[7]};
  butterfly(even);
  butterfly(odd);
  odd[1] = (odd[1].times_minus_i() + odd[1]) * half_root;
  odd[2] = odd[2].times_minus_i();
  odd[3] = (odd[3].times_minus_i() - odd[3]) * half_root;
  for_each_index<4>([&](auto k) {
    x[k] = even[k] + odd[k];
    x[k + 4] = even[k] - odd[k];
  });
}

/// Splits each of a column's blocks into `radix` smaller ones.
struct Stage {
  std::size_t radix;
  std::size_t blocks;
  /// The size of the smaller blocks, which is how far apart the points of a butterfly are.
  std::size_t step;
};

template <std::size_t radix, class Column, class Stored>
void run_stage(Column& column, const Stage& stage, std::span<const Stored> roots) {
  column.for_each_butterfly(stage, [&](std::size_t first, std::size_t turn) {
    ComplexOf<Stored> x[radix];
    for_each_index<radix>([&](auto r) { x[r] = column[first + r * stage.step]; });
    butterfly(x);
    if (turn != 0)
      for_each_index<radix - 1>([&](auto r) { x[r + 1] = x[r + 1] * to_complex(roots[turn * (r + 1)]); });
    for_each_index<radix>([&](auto r) { column[first + r * stage.step] = x[r]; });
  });
}

/// For any odd radix, in time that grows with its square.
template <std::size_t largest_radix, class Column, class Stored>
void run_odd_stage(Column& column, const Stage& stage, std::span<const Stored> roots) {
  using Point = ComplexOf<Stored>;
  const std::size_t radix = stage.radix;
  const std::size_t unit = stage.blocks * stage.step;
  Point sums[largest_radix / 2];
  Point differences[largest_radix / 2];
  column.for_each_butterfly(stage, [&](std::size_t first, std::size_t turn) {
    const auto point = [&](std::size_t r) -> Point& { return column[first + r * stage.step]; };
    const Point start = point(0);
    Point total = start;
    for (std::size_t r = 0; r < radix / 2; ++r) {
      const Point low = point(r + 1);
      const Point high = point(radix - 1 - r);
      sums[r] = low + high;
      differences[r] = low - high;
      total = total + sums[r];
    }
    point(0) = total;
    for (std::size_t k = 1; k <= radix / 2; ++k) {
      Point even = start;
      Point odd{0, 0};
      for (std::size_t r = 0, power = k; r < radix / 2; ++r) {
        const Point root = to_complex(roots[power * unit]);
        even = even + sums[r] * root.re;
        odd = odd + differences[r] * root.im;
        power = power + k < radix ? power + k : power + k - radix;
      }
      point(k) = (even - odd.times_minus_i()) * to_complex(roots[turn * k]);
      point(radix - k) = (even + odd.times_minus_i()) * to_complex(roots[turn * (radix - k)]);
    }
  });
}

/// `stages` holds the radix and the step of each. `roots` are the column's roots of unity, clockwise. The
/// results are left with the digits of their places reversed.
template <std::size_t largest_radix, class Column, class Stored>
void transform_column(Column& column, std::span<const std::uint32_t> stages, std::span<const Stored> roots) {
  std::size_t blocks = 1;
  for (std::size_t i = 0; i < stages.size(); i += 2) {
    const Stage stage{stages[i], blocks, stages[i + 1]};
    if (stage.radix == 8) {
      run_stage<8>(column, stage, roots);
    } else if (stage.radix == 4) {
      run_stage<4>(column, stage, roots);
    } else if (stage.radix == 2) {
      run_stage<2>(column, stage, roots);
    } else if (stage.radix == 5) {
      run_stage<5>(column, stage, roots);
    } else if (stage.radix == 3) {
      run_stage<3>(column, stage, roots);
    } else {
      run_odd_stage<largest_radix>(column, stage, roots);
    }
    column.end_stage();
    blocks *= stage.radix;
  }
}

}  // namespace kw::library
