#pragma once

#include "algorithms/kernels/rows.hpp"

#include <kernway/kernel/random.hpp>

namespace kw::library {

/// An item for each block that the output has a part of.
template <class T, class Distribution>
void fill_blocks(std::span<T> output, const Distribution& distribution, std::uint64_t seed,
                 std::uint64_t offset) {
  constexpr std::size_t size = Distribution::block_size;
  const std::array numbers = distribution.block(seed, offset / size + global_id());
  for_each_index<size>([&](auto k) {
    // Before the start, it wraps.
    const std::size_t index = global_id() * size - offset % size + k;
    if (index < output.size()) output[index] = numbers[k];
  });
}

template <class T>
void random_bits(std::span<T> output, std::uint64_t seed, std::uint64_t offset) {
  fill_blocks(output, RandomBits<T>{}, seed, offset);
}

template <class T>
void random_uniform(std::span<T> output, T from, T to, std::uint64_t seed, std::uint64_t offset) {
  if constexpr (std::is_integral_v<T>) {
    fill_blocks(output, UniformInteger<T>(from, to), seed, offset);
  } else {
    fill_blocks(output, UniformReal<T>(from, to), seed, offset);
  }
}

template <class T>
void random_normal(std::span<T> output, T mean, T deviation, std::uint64_t seed, std::uint64_t offset) {
  fill_blocks(output, Normal<T>(mean, deviation), seed, offset);
}

}  // namespace kw::library
