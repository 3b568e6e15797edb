#pragma once

#include <concepts>
#include <cstdint>

#include <kernway/algorithms/column.hpp>
#include <kernway/algorithms/target.hpp>
#include <kernway/kernel/random.hpp>

namespace kw {

namespace detail {

/// A distribution without its type.
struct RandomLaw {
  enum class Kind : std::uint8_t { bits, uniform_integer, uniform_real, normal };

  template <class T>
  explicit RandomLaw(const RandomBits<T>& /*law*/) : kind(Kind::bits) {}
  template <class T>
  explicit RandomLaw(const UniformInteger<T>& law) : RandomLaw(Kind::uniform_integer, law.min, law.max) {}
  template <class T>
  explicit RandomLaw(const UniformReal<T>& law) : RandomLaw(Kind::uniform_real, law.low, law.high) {}
  template <class T>
  explicit RandomLaw(const Normal<T>& law) : RandomLaw(Kind::normal, law.mean, law.deviation) {}
  template <class T>
  RandomLaw(Kind kind, T first, T second) : kind(kind), first(Value::of(first)), second(Value::of(second)) {}

  Kind kind;
  Value first;
  Value second;
};

void fill_random(const Target& target, const Column& output, const RandomLaw& law, std::uint64_t seed,
                 std::uint64_t offset);

}  // namespace detail

/// `output[i] = kw::draw(distribution, seed, offset + i)`.
template <detail::WritableBuffer Output, class Distribution>
void fill_random(const Target& target, Output&& output, const Distribution& distribution, std::uint64_t seed,
                 std::uint64_t offset = 0) {
  static_assert(std::same_as<typename Distribution::value_type, detail::ElementOf<Output>>,
                "the distribution must be of the buffer's element type");
  detail::fill_random(target, detail::Column::of(output), detail::RandomLaw(distribution), seed, offset);
}

}  // namespace kw
