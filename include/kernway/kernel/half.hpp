// Floats of 16 bits. Each converts to float and from any number, rounding once, to nearest even. Arithmetic
// on two of a kind gives that kind, correctly rounded; with any other number, and in <cmath>, each acts as a
// float.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <kernway/kernel/rounding.hpp>

namespace kw {

class half;      // NOLINT(readability-identifier-naming): named like the built-in types.
class bfloat16;  // NOLINT(readability-identifier-naming)

namespace detail {

template <class T>
concept ShortFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

template <class T>
concept Number = std::is_arithmetic_v<T> || ShortFloat<T>;

/// A template on this takes no conversion, which leaves mixed arithmetic to the built-in operators.
template <class T, class Wanted>
concept Exactly = std::is_same_v<T, Wanted>;

template <class Self>
class ShortFloatBase {
 public:
  /// Uninitialised, as a float is.
  ShortFloatBase() = default;  // NOLINT(*-crtp-constructor-accessibility): the two types inherit these.

  template <ShortFloat T>
  constexpr explicit ShortFloatBase(T other) : bits_(narrow<float>(other)) {}

  // NOLINTBEGIN(*-explicit-*): it converts as the built-in types do.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr ShortFloatBase(T number) : bits_(narrow(number)) {}

  constexpr operator float() const {
    if constexpr (is_half) return half_to_float(bits_);
    return float_from_bits(std::uint32_t{bits_} << 16U);
  }
  // NOLINTEND(*-explicit-*)

  static constexpr Self from_bits(std::uint16_t bits) {
    Self number{};
    number.bits_ = bits;
    return number;
  }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

  constexpr Self operator+() const { return from_bits(bits_); }
  constexpr Self operator-() const { return from_bits(static_cast<std::uint16_t>(bits_ ^ 0x8000U)); }

  // A float has more than twice the digits, so rounding to one first changes no result.
  template <Exactly<Self> T>
  constexpr Self operator+(T other) const {
    return wide() + other.wide();
  }
  template <Exactly<Self> T>
  constexpr Self operator-(T other) const {
    return wide() - other.wide();
  }
  template <Exactly<Self> T>
  constexpr Self operator*(T other) const {
    return wide() * other.wide();
  }
  template <Exactly<Self> T>
  constexpr Self operator/(T other) const {
    return wide() / other.wide();
  }

  template <Number T>
  constexpr Self& operator+=(T other) {
    return self() = wide() + other;
  }
  template <Number T>
  constexpr Self& operator-=(T other) {
    return self() = wide() - other;
  }
  template <Number T>
  constexpr Self& operator*=(T other) {
    return self() = wide() * other;
  }
  template <Number T>
  constexpr Self& operator/=(T other) {
    return self() = wide() / other;
  }

  constexpr Self& operator++() { return *this += 1.0F; }
  constexpr Self& operator--() { return *this -= 1.0F; }
  constexpr Self operator++(int) {
    const Self old = self();
    ++*this;
    return old;
  }
  constexpr Self operator--(int) {
    const Self old = self();
    --*this;
    return old;
  }

 private:
  static constexpr bool is_half = std::is_same_v<Self, half>;

  template <class T>
  static constexpr std::uint16_t narrow(T number) {
    // An integer that a float cannot hold is infinite as a half.
    if constexpr (is_half && std::is_integral_v<T>) {
      return float_to_half(static_cast<float>(number));
    } else if constexpr (is_half) {
      return float_to_half(round_to_odd(number));
    } else {
      return float_to_bfloat16(round_to_odd(number));
    }
  }

  [[nodiscard]] constexpr float wide() const { return *this; }
  constexpr Self& self() { return static_cast<Self&>(*this); }

  std::uint16_t bits_;
};

// NOLINTBEGIN(readability-identifier-naming): the standard's names.
template <class T, int precision>
struct ShortFloatLimits {
  static constexpr bool is_specialized = true, is_signed = true, is_bounded = true;
  static constexpr bool is_integer = false, is_exact = false, is_modulo = false;
  static constexpr bool has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = true;
  static constexpr bool has_denorm_loss = false, traps = false, tinyness_before = false;
  static constexpr bool is_iec559 = precision == 11;
  static constexpr auto has_denorm = std::numeric_limits<float>::has_denorm;
  static constexpr std::float_round_style round_style = std::round_to_nearest;
  static constexpr int radix = 2, digits = precision;
  static constexpr int digits10 = (digits - 1) * 3 / 10, max_digits10 = 2 + digits * 3 / 10;
  static constexpr int max_exponent = 1 << (15 - digits), min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 3 / 10, min_exponent10 = (min_exponent - 1) * 3 / 10;

  static constexpr T min() noexcept { return power_of_two(min_exponent - 1); }
  static constexpr T max() noexcept { return power_of_two(max_exponent, -1); }
  static constexpr T lowest() noexcept { return -max(); }
  static constexpr T epsilon() noexcept { return power_of_two(1 - digits); }
  static constexpr T round_error() noexcept { return power_of_two(-1); }
  static constexpr T infinity() noexcept { return power_of_two(max_exponent); }
  static constexpr T quiet_NaN() noexcept { return power_of_two(max_exponent, 1 << (digits - 2)); }
  static constexpr T signaling_NaN() noexcept { return power_of_two(max_exponent, 1 << (digits - 3)); }
  static constexpr T denorm_min() noexcept { return T::from_bits(1); }

 private:
  /// Or the value so many steps on.
  static constexpr T power_of_two(int exponent, int steps = 0) {
    return T::from_bits(static_cast<std::uint16_t>(((exponent + max_exponent - 1) << (digits - 1)) + steps));
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace detail

/// IEEE 754's binary16: 11 digits, and magnitudes up to 65504.
class half : public detail::ShortFloatBase<half> {
 public:
  using ShortFloatBase::ShortFloatBase;
};

/// The upper half of a float: 8 digits, and a float's range.
class bfloat16 : public detail::ShortFloatBase<bfloat16> {
 public:
  using ShortFloatBase::ShortFloatBase;
};

}  // namespace kw

template <>
struct std::numeric_limits<kw::half> : kw::detail::ShortFloatLimits<kw::half, 11> {};
template <>
struct std::numeric_limits<kw::bfloat16> : kw::detail::ShortFloatLimits<kw::bfloat16, 8> {};
