// Seeded data for the tests of reductions, scans and the like.
#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include "support.hpp"

namespace samples {

inline constexpr std::size_t huge_size = (std::size_t{1} << 31U) + 5;

template <class T>
std::vector<T> integers(std::size_t size, T least = std::numeric_limits<T>::min(),
                        T greatest = std::numeric_limits<T>::max()) {
  using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  std::mt19937_64 engine(size + static_cast<std::size_t>(greatest));
  std::uniform_int_distribution<Wide> distribution(least, greatest);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(distribution(engine));
  return values;
}

/// Composing these is exact and associative, and shows any change of order.
struct Affine {
  std::uint32_t factor;
  std::uint32_t offset;

  friend bool operator==(const Affine&, const Affine&) = default;
};

struct Compose {
  Affine operator()(const Affine& first, const Affine& then) const {
    return {first.factor * then.factor, first.offset * then.factor + then.offset};
  }
};

inline std::vector<Affine> affine_maps(std::size_t size) {
  std::vector<Affine> maps;
  // An even factor would soon wipe out all that came before.
  for (const std::uint64_t bits : integers<std::uint64_t>(size))
    maps.push_back({static_cast<std::uint32_t>(bits) | 1U, static_cast<std::uint32_t>(bits >> 32U)});
  return maps;
}

}  // namespace samples
