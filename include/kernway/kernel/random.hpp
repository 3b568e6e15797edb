// Random numbers for kernels and the host. A number depends on its seed and its index alone, and has the same
// bits on every device, unless math is `fast`. They are not fit for secrets.
//
// Each distribution has `block(seed, n)`, which gives the `block_size` numbers from index `n * block_size`
// for the price of one.
#pragma once

#include <cmath>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <kernway/kernel/philox.hpp>
#include <kernway/kernel/random_math.hpp>

namespace kw {

namespace detail {

template <class T>
struct Distribution {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard library's name.
  static constexpr std::size_t block_size = 16 / sizeof(RandomWord<T>);
  using Block = std::array<T, block_size>;
};

template <class T>
concept RandomReal = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept RandomInteger = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= sizeof(std::uint64_t);

}  // namespace detail

/// Any value of T.
template <detail::RandomInteger T>
struct RandomBits : detail::Distribution<T> {
  [[nodiscard]] constexpr auto block(std::uint64_t seed, std::uint64_t n) const {
    const std::array words = detail::random_words<detail::RandomWord<T>>(seed, n);
    typename RandomBits::Block numbers{};
    for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = static_cast<T>(words[k]);
    return numbers;
  }
};

/// From `min` to `max` inclusive, each exactly as likely.
template <detail::RandomInteger T>
struct UniformInteger : detail::Distribution<T> {
  T min;
  T max;

  constexpr UniformInteger(T min, T max) : min(min), max(max) {}

  [[nodiscard]] constexpr auto block(std::uint64_t seed, std::uint64_t n) const {
    using Word = detail::RandomWord<T>;
    // It is 0 if every word is in the range.
    const Word count = static_cast<Word>(max) - static_cast<Word>(min) + 1;
    // Lemire's method: the upper half of word * count is unbiased once these lower halves are drawn again.
    const Word rejected = count == 0 ? 0 : (0 - count) % count;
    std::array words = detail::random_words<Word>(seed, n);
    for (std::uint32_t attempt = 1;; ++attempt) {
      bool is_any_rejected = false;
      for (std::size_t k = 0; k < words.size(); ++k) is_any_rejected |= words[k] * count < rejected;
      if (!is_any_rejected) break;
      const std::array fresh = detail::random_words<Word>(seed, n, attempt);
      for (std::size_t k = 0; k < words.size(); ++k)
        words[k] = words[k] * count < rejected ? fresh[k] : words[k];
    }
    typename UniformInteger::Block numbers{};
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      const Word above_min = count == 0 ? words[k] : detail::high_product(words[k], count);
      numbers[k] = static_cast<T>(static_cast<Word>(min) + above_min);
    }
    return numbers;
  }
};

/// From `low` up to but without `high`.
template <detail::RandomReal T>
struct UniformReal : detail::Distribution<T> {
  T low = 0;
  T high = 1;

  constexpr UniformReal() = default;
  constexpr UniformReal(T low, T high) : low(low), high(high) {}

  [[nodiscard]] auto block(std::uint64_t seed, std::uint64_t n) const {
    const std::array words = detail::random_words<detail::RandomWord<T>>(seed, n);
    typename UniformReal::Block numbers{};
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      const T number = std::fma(detail::unit_fraction<T>(words[k]), high - low, low);
      // Rounding gives each end half of a share, so the lower one takes both.
      numbers[k] = number < high ? number : low;
    }
    return numbers;
  }
};

template <detail::RandomReal T>
struct Normal : detail::Distribution<T> {
  T mean = 0;
  T deviation = 1;

  constexpr Normal() = default;
  constexpr Normal(T mean, T deviation) : mean(mean), deviation(deviation) {}

  [[nodiscard]] auto block(std::uint64_t seed, std::uint64_t n) const {
    const std::array words = detail::random_words<detail::RandomWord<T>>(seed, n);
    typename Normal::Block numbers{};
    for (std::size_t k = 0; k < numbers.size(); k += 2) {
      const std::array pair = detail::normal_pair<T>(words[k], words[k + 1]);
      numbers[k] = std::fma(pair[0], deviation, mean);
      numbers[k + 1] = std::fma(pair[1], deviation, mean);
    }
    return numbers;
  }
};

/// The number at `index` of the sequence that `seed` names.
template <class Distribution>
constexpr typename Distribution::value_type draw(const Distribution& distribution, std::uint64_t seed,
                                                 std::uint64_t index) {
  const std::array numbers = distribution.block(seed, index / Distribution::block_size);
  // Selections keep the block in registers, as a subscript would not.
  auto picked = numbers[0];
  for (std::size_t k = 1; k < numbers.size(); ++k) picked = index % numbers.size() == k ? numbers[k] : picked;
  return picked;
}

}  // namespace kw
