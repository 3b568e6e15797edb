#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <kernway/grains/grains.hpp>
#include <kernway/query.hpp>

namespace kw {

/// A copy of all grains of one type, evicted ones too, in no set order.
template <class Grain>
struct Snapshot {
  Buffer<KeyOf<Grain>> keys;
  Buffer<Grain> states;
  /// It holds every turn with a lesser stamp, and no other.
  Stamp stamp;
  Bridge bridge;

  /// Rows of a key and a state.
  [[nodiscard]] Query<KeyOf<Grain>, Grain> query() const { return from(bridge, keys, states); }
};

namespace detail {

struct UntypedSnapshot {
  UntypedBuffer keys;
  UntypedBuffer states;
  Stamp stamp;
  Bridge bridge;

  template <class Grain>
  [[nodiscard]] Snapshot<Grain> as() const {
    return {Column{keys, {}}.as<KeyOf<Grain>>(), Column{states, {}}.as<Grain>(), stamp, bridge};
  }
};

std::vector<UntypedSnapshot> take_snapshots(std::span<const UntypedGrains> types);

}  // namespace detail

/// The grains of several types of one silo at one moment, after the callers' messages so far have run.
template <class First, class... Others>
[[nodiscard]] std::tuple<Snapshot<First>, Snapshot<Others>...> snapshots(const Grains<First>& first,
                                                                         const Grains<Others>&... others) {
  const auto all = detail::take_snapshots(std::array{first.untyped(), others.untyped()...});
  std::size_t next = 0;
  const auto take = [&]() -> const detail::UntypedSnapshot& { return all[next++]; };
  return {take().template as<First>(), take().template as<Others>()...};
}

template <class Grain>
[[nodiscard]] Snapshot<Grain> snapshot(const Grains<Grain>& grains) {
  return std::get<0>(snapshots(grains));
}

}  // namespace kw
