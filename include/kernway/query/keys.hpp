// How callables become the keys of a query. Not for direct use.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <kernway/query/plan.hpp>

namespace kw::detail {

template <class... Row, class F>
Function key_of(const F& key) {
  static_assert(
      Scalar<ResultOf<F, Row...>>,
      "a key is a number or an enum; for a struct, give each member that counts as a key of its own");
  return function_of<ResultOf<F, Row...>, Row...>(key);
}

template <class From, class To>
concept FitsIn = std::is_same_v<From, To> || (std::is_arithmetic_v<From> && std::is_arithmetic_v<To> &&
                                              requires(From from) { To{from}; });

/// The type in which two keys are compared.
template <class Left, class Right>
struct CommonKey {
  static_assert(
      Scalar<Left> && Scalar<Right>,
      "a key is a number or an enum; to join on several, give a std::tuple of callables for each side");
  static_assert(FitsIn<Left, Right> || FitsIn<Right, Left>,
                "neither key's type holds every value of the other; convert one in a KW_LAMBDA");
  using Type = std::conditional_t<FitsIn<Left, Right>, Right, Left>;
};

template <class F>
std::tuple<F> key_list(const F& key) {
  return {key};
}
template <class... F>
std::tuple<F...> key_list(const std::tuple<F...>& keys) {
  return keys;
}

template <class... Left>
struct JoinKeys {
  Functions left;
  Functions right;

  template <class... Right, class LeftKey, class RightKey>
  void add(const LeftKey& left_key, const RightKey& right_key) {
    using Key = typename CommonKey<ResultOf<LeftKey, Left...>, ResultOf<RightKey, Right...>>::Type;
    left.push_back(function_of<Key, Left...>(left_key));
    right.push_back(function_of<Key, Right...>(right_key));
  }

  template <class... Right, class... LeftKeys, class... RightKeys>
  void add_all(const std::tuple<LeftKeys...>& left_keys, const std::tuple<RightKeys...>& right_keys) {
    static_assert(sizeof...(LeftKeys) == sizeof...(RightKeys) && sizeof...(LeftKeys) > 0,
                  "a join needs at least one key, and as many on the left as on the right");
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      (this->template add<Right...>(std::get<index>(left_keys), std::get<index>(right_keys)), ...);
    }(std::index_sequence_for<LeftKeys...>{});
  }
};

}  // namespace kw::detail
