// The arguments at which functions are measured. They are the same in every run.
#pragma once

#include <bit>
#include <cstdint>
#include <random>
#include <type_traits>
#include <vector>

#include "../support/ulp.hpp"

namespace accuracy {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
struct Operands {
  std::vector<T> x, y, z;

  void add(T first, T second, T third) {
    x.push_back(first);
    y.push_back(second);
    z.push_back(third);
  }
};

/// Every combination of special values, for a function of so many operands.
template <class T>
Operands<T> special_operands(int arity) {
  const std::vector<T> values = kw::testing::special_values<T>();
  const std::vector<T> unused{0};
  Operands<T> operands;
  for (const T x : values) {
    for (const T y : arity > 1 ? values : unused) {
      for (const T z : arity > 2 ? values : unused) operands.add(x, y, z);
    }
  }
  return operands;
}

/// The floats whose bits are `first` and up.
inline Operands<float> consecutive_floats(std::uint32_t first, std::uint32_t count) {
  Operands<float> operands{std::vector<float>(count)};
  for (std::uint32_t i = 0; i < count; ++i) operands.x[i] = std::bit_cast<float>(first + i);
  return operands;
}

template <class T>
class Sampler {
 public:
  Operands<T> next(std::size_t count, int arity) {
    Operands<T> operands;
    for (std::size_t i = 0; i < count; ++i) {
      // Runs of one kind let whole vectors take one path.
      const T x = of_kind(i / 64 % 4);
      const T y = arity > 1 ? partner_of(x) : 0;
      operands.add(x, y, arity > 2 ? addend_of(x * y) : 0);
    }
    return operands;
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr int lowest_binade = Limits::min_exponent - Limits::digits;

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  T with_any_sign(T value) { return random_() % 2 == 0 ? value : -value; }

  /// One in four has few bits, as exact results and ties need.
  T in_binade(int binade) {
    const int bits = random_() % 4 == 0 ? between(1, Limits::digits - 1) : Limits::digits - 1;
    const T fraction = std::ldexp(static_cast<T>(random_() >> (64 - bits)), -bits);
    return with_any_sign(std::ldexp(1 + fraction, binade));
  }

  /// A neighbour, whose distance is of any order.
  T near(T value) {
    const std::uint64_t steps = random_() >> (64 - between(1, Limits::digits - 3));
    const auto bits = std::bit_cast<Bits<T>>(value);
    const T neighbour =
        std::bit_cast<T>(static_cast<Bits<T>>(random_() % 2 == 0 ? bits + steps : bits - steps));
    return std::isnan(neighbour) ? value : neighbour;
  }

  T of_kind(std::size_t kind) {
    if (kind == 0)
      return in_binade(lowest_binade +
                       static_cast<int>(binades_visited_++ % (Limits::max_exponent - lowest_binade)));
    if (kind == 1) return in_binade(between(-4, 3));
    if (kind == 2) return in_binade(between(-30, 22));
    if (random_() % 2 == 0) return near(special_[random_() % special_.size()]);
    const auto right_angles = static_cast<long double>(random_() >> (64 - between(1, 24)));
    return with_any_sign(static_cast<T>(right_angles * std::numbers::pi_v<long double> / 2));
  }

  T partner_of(T x) {
    const int kind = between(0, 7);
    if (kind < 4) return of_kind(kind);
    if (kind == 4) return x * in_binade(between(-Limits::digits - 2, 4));
    if (kind == 5) return x * in_binade(between(-2, 1));
    if (kind == 6) return std::trunc(in_binade(between(0, 11)));
    // A power of x anywhere from underflow to overflow.
    return between(lowest_binade - 2, Limits::max_exponent + 2) / std::log2(std::abs(x));
  }

  T addend_of(T product) {
    return random_() % 2 == 0 ? near(-product) : product * in_binade(between(-70, 70));
  }

  std::mt19937_64 random_{1};
  std::vector<T> special_ = kw::testing::special_values<T>();
  std::uint32_t binades_visited_ = 0;
};

}  // namespace accuracy
