// The subgroup operations as Kernway's compiler sees them. Not for direct use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <kernway/kernel/markers.hpp>

namespace kw::detail {

struct CallSite {};

namespace lanes {

inline constexpr std::size_t count = 32;

// Not inline, which would be a warning for a function that is no template and has no body.
__attribute__((annotate("kernway.intrinsic"))) std::uint32_t subgroup_ballot(bool condition);
template <class Word>
KW_DETAIL_INTRINSIC Word subgroup_shuffle(Word value, std::uint32_t lane);
template <class Word>
KW_DETAIL_INTRINSIC Word subgroup_umin(Word value);
template <class Word>
KW_DETAIL_INTRINSIC Word subgroup_umax(Word value);
template <class T>
KW_DETAIL_INTRINSIC T subgroup_sum(T value);
template <class T>
KW_DETAIL_INTRINSIC T subgroup_scan(T value);

template <class T>
using WordOf = std::conditional_t<sizeof(T) % 8 == 0, std::uint64_t, std::uint32_t>;

inline std::uint32_t ballot(bool condition, CallSite /*site*/) { return subgroup_ballot(condition); }

template <class Word, std::size_t size, std::size_t offset = 0>
void shuffle_bytes(unsigned char* bytes, std::uint32_t lane) {
  constexpr std::size_t used = size - offset < sizeof(Word) ? size - offset : sizeof(Word);
  Word word = 0;
  __builtin_memcpy(&word, bytes + offset, used);
  word = subgroup_shuffle(word, lane);
  __builtin_memcpy(bytes + offset, &word, used);
  if constexpr (offset + used < size) shuffle_bytes<Word, size, offset + used>(bytes, lane);
}

template <class T>
T shuffle(T value, std::uint32_t lane, CallSite /*site*/) {
  if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) == sizeof(WordOf<T>)) {
    return __builtin_bit_cast(T, subgroup_shuffle(__builtin_bit_cast(WordOf<T>, value), lane));
  } else if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) <= 2) {
    using Bits = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>;
    const auto word = subgroup_shuffle<std::uint32_t>(__builtin_bit_cast(Bits, value), lane);
    return __builtin_bit_cast(T, static_cast<Bits>(word));
  } else {
    shuffle_bytes<WordOf<T>, sizeof(T)>(reinterpret_cast<unsigned char*>(__builtin_addressof(value)), lane);
    return value;
  }
}

template <bool is_scan, class T>
T add(T value, CallSite /*site*/) {
  return is_scan ? subgroup_scan(value) : subgroup_sum(value);
}

// Each number becomes an unsigned key in the same order. A NaN takes the key that loses, which is a NaN's.
template <bool is_max, class T>
T extreme(T value, CallSite /*site*/) {
  using Word = WordOf<T>;
  constexpr Word sign = std::is_signed_v<T> ? Word{1} << (8 * sizeof(T) - 1) : 0;
  constexpr Word ones = ~Word{0};
  const auto bits = __builtin_bit_cast(Word, value);
  const bool is_float = std::is_floating_point_v<T>;
  Word key = bits ^ (is_float && (bits & sign) != 0 ? ones : sign);
  if (is_float && value != value) key = is_max ? 0 : ones;
  key = is_max ? subgroup_umax(key) : subgroup_umin(key);
  return __builtin_bit_cast(T, key ^ (is_float && (key & sign) == 0 ? ones : sign));
}

}  // namespace lanes
}  // namespace kw::detail
