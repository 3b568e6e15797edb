// The arithmetic behind <kernway/kernel/random.hpp>. Not for direct use.
//
// It gives the same bits everywhere. It has no division, square root or other function, since OpenCL may only
// approximate those. Each product that is added to is an explicit fma, which leaves a compiler nothing to
// fuse.
#pragma once

#include <cmath>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include <kernway/kernel/philox.hpp>

namespace kw::detail {

/// The bits that one number of type T is made from.
template <class T>
using RandomWord = std::conditional_t<sizeof(T) <= sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;

template <class Word>
constexpr auto random_words(std::uint64_t seed, std::uint64_t block, std::uint32_t attempt = 0) {
  const auto low = [](std::uint64_t both) { return static_cast<std::uint32_t>(both); };
  const std::array words = philox({low(block), low(block >> 32U), attempt, 0}, {low(seed), low(seed >> 32U)});
  if constexpr (sizeof(Word) == sizeof(std::uint32_t)) {
    return words;
  } else {
    return std::array{Word{words[1]} << 32U | words[0], Word{words[3]} << 32U | words[2]};
  }
}

/// The upper half of the full product.
constexpr std::uint32_t high_product(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32U);
}

constexpr std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t low = 0xffff'ffff;
  const std::uint64_t middle = (a >> 32U) * (b & low) + ((a & low) * (b & low) >> 32U);
  return (a >> 32U) * (b >> 32U) + (middle >> 32U) + (((a & low) * (b >> 32U) + (middle & low)) >> 32U);
}

/// A multiple of epsilon / 2 in [0, 1), from the word's upper bits.
template <class T>
constexpr T unit_fraction(RandomWord<T> word) {
  constexpr int digits = std::numeric_limits<T>::digits;
  return static_cast<T>(word >> (8 * sizeof(T) - digits)) * (std::numeric_limits<T>::epsilon() / 2);
}

/// Of Newton's method, which both functions below follow with one on the result.
template <class T>
inline constexpr int newton_steps = sizeof(T) == sizeof(float) ? 2 : 3;

/// For a divisor from 1.7 to 2.42.
template <class T>
T portable_quotient(T dividend, T divisor) {
  T inverse = std::fma(divisor, T{-0.239F}, T{0.985F});
  for (int step = 0; step < newton_steps<T>; ++step) inverse *= std::fma(-divisor, inverse, T{2});
  const T quotient = dividend * inverse;
  return std::fma(std::fma(-quotient, divisor, dividend), inverse, quotient);
}

/// Of +0, or of a positive number in the range of normal floats.
template <class T>
T portable_root(T x) {
  // Halving and negating the exponent gives the inverse of the root to within 4%.
  T inverse = std::bit_cast<float>(0x5f37'5a86U - std::bit_cast<std::uint32_t>(static_cast<float>(x)) / 2);
  for (int step = 0; step < newton_steps<T>; ++step)
    inverse *= std::fma(-x * inverse, inverse * T{0.5}, T{1.5});
  const T root = x * inverse;
  return std::fma(std::fma(-root, root, x), inverse * T{0.5}, root);
}

/// The sum of x^k / (2k + 1), from k = `term` on and divided by x^term.
template <class T, int terms, int term = 0>
T atanh_series(T x) {
  constexpr T coefficient = T{1} / (2 * term + 1);
  if constexpr (term + 1 == terms) {
    return coefficient;
  } else {
    return std::fma(atanh_series<T, terms, term + 1>(x), x, coefficient);
  }
}

/// Of a positive number that is not subnormal.
template <class T>
T portable_log(T x) {
  using Word = RandomWord<T>;
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  constexpr auto half_root = std::bit_cast<Word>(std::numbers::sqrt2_v<T> / 2);
  // This leaves the mantissa within a factor of the root of 2 from 1.
  const auto bits = std::bit_cast<Word>(x);
  const auto exponent = static_cast<std::make_signed_t<Word>>(bits - half_root) >> fraction_bits;
  const T mantissa = std::bit_cast<T>(bits - (static_cast<Word>(exponent) << fraction_bits));
  const T ratio = portable_quotient(mantissa - 1, mantissa + 1);
  return std::fma(static_cast<T>(static_cast<int>(exponent)), std::numbers::ln2_v<T>,
                  2 * ratio * atanh_series < T, sizeof(T) == sizeof(float) ? 5 : 11 > (ratio * ratio));
}

/// Taylor's series of the cosine from `power` 0, or of sin(x) / x from 1, for x within an eighth of a turn.
template <class T, int power>
T alternating_series(T square) {
  constexpr T coefficient = [] {
    double factorial = power / 2 % 2 == 0 ? 1 : -1;
    for (int factor = 2; factor <= power; ++factor) factorial *= factor;
    return static_cast<T>(1 / factorial);
  }();
  if constexpr (power >= (sizeof(T) == sizeof(float) ? 9 : 16)) {
    return coefficient;
  } else {
    return std::fma(alternating_series<T, power + 2>(square), square, coefficient);
  }
}

/// Box and Muller's two independent normal numbers.
template <class T>
std::array<T, 2> normal_pair(RandomWord<T> for_radius, RandomWord<T> for_angle) {
  constexpr T unit = sizeof(T) == sizeof(float) ? 0x1p-32F : 0x1p-64F;
  const T radius =
      portable_root(2 * std::abs(portable_log(std::fma(static_cast<T>(for_radius), unit, unit / 2))));
  constexpr T quarter_turn = std::numbers::pi_v<T> / 2;
  const T angle = std::fma(unit_fraction<T>(for_angle), quarter_turn, -quarter_turn / 2);
  const T cosine = alternating_series<T, 0>(angle * angle);
  const T sine = alternating_series<T, 1>(angle * angle) * angle;
  // The angle leaves the lowest bits unused, so they count quarter turns.
  const T signed_radius = (for_angle & 2U) == 0 ? radius : -radius;
  const bool is_turned = (for_angle & 1U) != 0;
  return {signed_radius * (is_turned ? -sine : cosine), signed_radius * (is_turned ? cosine : sine)};
}

}  // namespace kw::detail
