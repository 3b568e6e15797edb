#pragma once

#include <cmath>
#include <type_traits>

#include <kernway/kernel/half.hpp>

namespace kw {
namespace detail {

/// What has an order, and so can be a key.
template <class T>
concept Scalar = Number<T> || std::is_enum_v<T>;

template <class T>
concept Float = std::is_floating_point_v<T> || ShortFloat<T>;

template <Scalar T>
bool is_nan(T value) {
  if constexpr (Float<T>) return value != value;  // NOLINT(misc-redundant-expression)
  return false;
}

template <Scalar T>
bool is_lesser(T a, T b) {
  if constexpr (Float<T>) {
    using Wide = std::conditional_t<ShortFloat<T>, float, T>;
    return a < b || (a == b && std::signbit(static_cast<Wide>(a)) && !std::signbit(static_cast<Wide>(b)));
  }
  return a < b;
}

}  // namespace detail

/// The lesser of two values. Of floats, it passes over NaN unless both are, and takes -0 to be less than 0.
struct Minimum {
  template <detail::Scalar T>
  T operator()(const T& a, const T& b) const {
    return detail::is_lesser(b, a) || detail::is_nan(a) ? b : a;
  }
};

/// The greater of two values, by the same rules.
struct Maximum {
  template <detail::Scalar T>
  T operator()(const T& a, const T& b) const {
    return detail::is_lesser(a, b) || detail::is_nan(a) ? b : a;
  }
};

}  // namespace kw
