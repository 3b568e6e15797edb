// The conversions behind kw::half and kw::bfloat16. Not for direct use.
#pragma once

#include <cstdint>
#include <type_traits>

#include <kernway/kernel/markers.hpp>

namespace kw::detail {

constexpr std::uint32_t float_bits(float number) { return __builtin_bit_cast(std::uint32_t, number); }
constexpr float float_from_bits(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }

/// Drops the lowest `count` bits, rounding to nearest even.
constexpr std::uint32_t round_off(std::uint32_t bits, std::uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1U)) >> count;
}

KW_DETAIL_INTRINSIC constexpr float half_to_float(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t wide = (magnitude << 13U) + (magnitude < 0x7c00 ? 0x3800'0000U : 0x7000'0000U);
  if (magnitude < 0x400) wide = float_bits(static_cast<float>(magnitude) * 0x1p-24F);
  return float_from_bits(wide | (bits & 0x8000U) << 16U);
}

KW_DETAIL_INTRINSIC constexpr std::uint16_t float_to_half(float number) {
  const std::uint32_t magnitude = float_bits(number) & 0x7fff'ffffU;
  const std::uint32_t exponent = magnitude >> 23U;
  std::uint32_t narrow = 0;
  if (exponent >= 127 + 16) {
    narrow = magnitude > 0x7f80'0000 ? 0x7e00 : 0x7c00;
  } else if (exponent >= 127 - 14) {
    narrow = round_off(magnitude - 0x3800'0000, 13);
  } else if (exponent >= 127 - 25) {
    narrow = round_off((magnitude & 0x7f'ffffU) | 0x80'0000U, 126 - exponent);
  }
  return static_cast<std::uint16_t>(narrow | (float_bits(number) >> 16U & 0x8000U));
}

KW_DETAIL_INTRINSIC constexpr std::uint16_t float_to_bfloat16(float number) {
  const std::uint32_t bits = float_bits(number);
  return static_cast<std::uint16_t>((bits & 0x7fff'ffffU) > 0x7f80'0000 ? 0x7fc0 : round_off(bits, 16));
}

/// Cuts a number down to a float, and sets the last bit if that loses anything. Rounding the result to fewer
/// digits then gives what rounding the number itself would.
template <class Number>
constexpr float round_to_odd(Number number) {
  if constexpr (std::is_same_v<Number, float> || sizeof(Number) <= 2) {
    return static_cast<float>(number);
  } else if constexpr (std::is_floating_point_v<Number>) {
    const auto nearest = static_cast<float>(number);
    const auto back = static_cast<Number>(nearest);
    const bool is_too_far = number < 0 ? back < number : back > number;
    return float_from_bits((float_bits(nearest) - (is_too_far ? 1U : 0U)) | (back != number ? 1U : 0U));
  } else {
    using Unsigned = std::make_unsigned_t<Number>;
    const auto bits = static_cast<Unsigned>(number);
    const bool is_negative = std::is_signed_v<Number> && bits >> (8 * sizeof(Number) - 1) != 0;
    const Unsigned magnitude = is_negative ? 0 - bits : bits;
    static_assert(sizeof(Number) <= 8, "16-bit floats are made from integers of at most 64 bits");
    const int width = sizeof(Number) == 4 ? 32 - __builtin_clz(static_cast<std::uint32_t>(magnitude) | 1U)
                                          : 64 - __builtin_clzll(magnitude | 1U);
    const Unsigned lost = (Unsigned{1} << (width > 24 ? width - 24 : 0)) - 1;
    const auto kept = static_cast<float>((magnitude | ((magnitude & lost) + lost)) & ~lost);
    return is_negative ? -kept : kept;
  }
}

}  // namespace kw::detail
