#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>

#include <kernway/base/error.hpp>

namespace kw {

namespace detail {

/// An integer, or a constant of a plain enum.
template <class T>
concept Count = std::integral<T> || (std::is_enum_v<T> && std::convertible_to<T, std::size_t>);

template <Count T>
constexpr std::size_t to_size(T count) {
  if constexpr (std::is_signed_v<decltype(+count)>) {
    if (count < 0) throw Error("a size cannot be negative, but " + std::to_string(+count) + " was given");
  }
  return static_cast<std::size_t>(count);
}

struct NameTheFields {};

}  // namespace detail

/// A number of items along one, two or three dimensions: `n`, `{width, height}` or `{width, height, depth}`.
class Extent {
 public:
  /// No extent at all.
  constexpr Extent() = default;

  template <detail::Count... Counts>
    requires(sizeof...(Counts) >= 1 && sizeof...(Counts) <= 3)
  constexpr Extent(Counts... counts)  // NOLINT(*-explicit-*): a plain count is an extent.
      : counts_{detail::to_size(counts)...}, dimensions_(sizeof...(Counts)) {}

  [[nodiscard]] constexpr std::size_t dimensions() const noexcept { return dimensions_; }

  /// 1 along a dimension that was not given.
  [[nodiscard]] constexpr std::size_t operator[](std::size_t dimension) const noexcept {
    return dimension < dimensions_ ? counts_[dimension] : 1;
  }

 private:
  std::array<std::size_t, 3> counts_{};
  std::size_t dimensions_ = 0;
};

/// Written with designators: `{.items = {width, height}, .group = {16, 16}}`.
struct LaunchShape {
  /// Keeps `{width, height}` from being read as items and a group.
  [[no_unique_address]] detail::NameTheFields name_the_fields{};

  Extent items{};
  /// The items in one group. The runtime chooses if this is left out.
  Extent group{};
  /// The size of kw::dynamic_shared.
  std::size_t shared_bytes = 0;
};

}  // namespace kw
