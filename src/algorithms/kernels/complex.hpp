#pragma once

#include <bit>

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

template <class T>
struct Complex {
  T re;
  T im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, T factor) { return {a.re * factor, a.im * factor}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  [[nodiscard]] Complex times_minus_i() const { return {im, -re}; }
  /// Part by part, which scales and conjugates at once.
  [[nodiscard]] Complex weighted(Complex weights) const { return {re * weights.re, im * weights.im}; }
};

/// The host's std::complex arrives as two words.
template <class Word, std::size_t alignment>
auto to_complex(const Words<Word, 2, alignment>& stored) {
  using T = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
  return Complex<T>{std::bit_cast<T>(stored.words[0]), std::bit_cast<T>(stored.words[1])};
}

template <class Stored>
using ComplexOf = decltype(to_complex(Stored{}));

template <class Word, std::size_t alignment, class T>
void assign(Words<Word, 2, alignment>& stored, Complex<T> value) {
  stored.words[0] = std::bit_cast<Word>(value.re);
  stored.words[1] = std::bit_cast<Word>(value.im);
}

}  // namespace kw::library
