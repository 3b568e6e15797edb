// Sorts are stable. A key is a number, an enum or a bool. All NaNs are equal, and so are 0 and -0.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/order.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw {

namespace detail {
void sort(const Target& target, const Column& keys, Order order);
void sort(const Target& target, const Column& elements, const Function& key, Order order);
void sort_by_key(const Target& target, const Column& keys, const Column& values, Order order);
std::pair<Column, Column> top_k(const Target& target, const Column& values, std::size_t k, Order order);
Column unique(const Target& target, const Column& values);

template <class Key>
Column key_column(const Buffer<Key>& keys) {
  static_assert(
      Scalar<Key>,
      "a key is a number, an enum or a bool; to sort structs, give kw::sort a member or a callable");
  return Column::of(keys);
}
}  // namespace detail

template <detail::WritableBuffer Keys>
void sort(const Target& target, Keys&& keys, Order order = Order::ascending) {
  detail::sort(target, detail::key_column(keys), order);
}

/// Sorts by `key(element)`.
template <detail::WritableBuffer Elements, class F>
void sort(const Target& target, Elements&& elements, const F& key, Order order = Order::ascending) {
  using T = detail::ElementOf<Elements>;
  static_assert(!std::is_invocable_v<const F&, const T&, const T&> || std::is_invocable_v<const F&, const T&>,
                "kw::sort takes a key or a kw::Order, not a comparison");
  using Key = detail::ResultOf<F, T>;
  static_assert(detail::Scalar<Key>, "a key is a number, an enum or a bool");
  detail::sort(target, detail::Column::of(elements), detail::function_of<Key, T>(key), order);
}

/// Sorts the keys, and moves each value with its key.
template <detail::WritableBuffer Keys, detail::WritableBuffer Values>
void sort_by_key(const Target& target, Keys&& keys, Values&& values, Order order = Order::ascending) {
  detail::sort_by_key(target, detail::key_column(keys), detail::Column::of(values), order);
}

template <class T>
struct TopK {
  Buffer<T> values;
  /// Where each stood in the input.
  Buffer<std::uint64_t> indices;
};

/// The first `k` values that a sort would give, or all if there are fewer: by default, the largest.
template <class T, detail::Count Count>
[[nodiscard]] TopK<T> top_k(const Target& target, const Buffer<T>& values, Count k,
                            Order order = Order::descending) {
  const auto [best, indices] = detail::top_k(target, detail::key_column(values), detail::to_size(k), order);
  return {best.template as<T>(), indices.template as<std::uint64_t>()};
}

/// The first value of each run of equal ones.
template <class T>
[[nodiscard]] Buffer<T> unique(const Target& target, const Buffer<T>& values) {
  return detail::unique(target, detail::key_column(values)).template as<T>();
}

}  // namespace kw
