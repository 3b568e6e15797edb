// The values that random kernels start from, and how their results are told apart.
#pragma once

#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "support.hpp"

namespace random_kernels {

using Bytes = std::vector<std::byte>;
using Random = std::mt19937_64;

/// Mostly small or extreme, since those values decide branches and expose bad conversions.
template <class T>
T draw(Random& random) {
  using Limits = std::numeric_limits<T>;
  const u64 bits = random();
  const u64 kind = random() % 8;
  if constexpr (std::is_same_v<T, Record>) {
    return {draw<i8>(random),
            draw<u64>(random),
            {draw<i16>(random), draw<float>(random)},
            {draw<u16>(random), draw<u16>(random), draw<u16>(random)},
            kind < 4,
            draw<double>(random)};
  } else if constexpr (std::is_floating_point_v<T>) {
    const std::array<T, 8> edges = {
        0, -T{0}, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::lowest(), 2.5, -0.5};
    if (kind == 0) return edges[bits % edges.size()];
    return static_cast<T>(static_cast<i32>(bits)) / (kind < 3 ? T{3} : T{1e7});
  } else {
    if (kind == 0) return std::array<T, 4>{Limits::min(), Limits::max(), 0, static_cast<T>(-1)}[bits % 4];
    return static_cast<T>(kind < 4 ? bits % 16 : bits);
  }
}

template <class T>
Bytes bytes_of(const std::vector<T>& elements) {
  Bytes bytes(elements.size() * sizeof(T));
  std::memcpy(bytes.data(), elements.data(), bytes.size());
  return bytes;
}

template <class T>
Bytes draw_buffer(Random& random, std::size_t length = buffer_length) {
  std::vector<T> elements(length);
  for (T& element : elements) element = draw<T>(random);
  return bytes_of(elements);
}

/// Read as floats or as doubles, these lie between 0 and 2, so that long sums stay finite.
inline Bytes draw_tame_bytes(Random& random, std::size_t count) {
  std::vector<u64> words(count / sizeof(u64) + 1);
  for (u64& word : words) word = (random() & 0x81FF'FFFF'81FF'FFFFU) | 0x3E00'0000'3E00'0000U;
  Bytes bytes = bytes_of(words);
  bytes.resize(count);
  return bytes;
}

/// Leaves out padding and the bits of a NaN.
template <class T>
std::string describe(const T& value) {
  if constexpr (std::is_same_v<T, Record>) {
    return std::apply(
        [](auto... fields) { return ((describe(fields) + ' ') + ...); },
        std::tuple(value.tag, value.wide, value.inner.low, value.inner.weight, value.triple[0],
                   value.triple[1], value.triple[2], std::bit_cast<u8>(value.flag), value.precise));
  } else if constexpr (std::is_floating_point_v<T>) {
    return "bits " + std::to_string(bits(value));
  } else {
    return std::to_string(value);
  }
}

using Describe = std::string (*)(std::span<const std::byte>);

template <class T>
std::string describe_as(std::span<const std::byte> bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return describe(value);
}

inline std::string describe_bytes(std::span<const std::byte> bytes) {
  std::string text = "bytes";
  for (const std::byte byte : bytes) text += ' ' + std::to_string(static_cast<unsigned>(byte));
  return text;
}

}  // namespace random_kernels
