// The kernel that tells a program in another language a type's default member values. Not for direct use.
#pragma once

#include <new>
#include <span>
#include <type_traits>

#include <kernway/grains/turn_kernel.hpp>

namespace kw::detail {

template <class T>
struct DefaultOf {
  T value;
  bool exists;
};

template <class T, class... Kinds>
auto list_defaults(Messages<Kinds...>) -> EachOf<Messages<DefaultOf<T>, DefaultOf<Kinds>...>>;

template <class T>
struct DefaultsTrait {
  using Type = EachOf<Messages<DefaultOf<T>>>;
};
template <class Grain>
  requires requires { typename Grain::Messages; }
struct DefaultsTrait<Grain> {
  using Type = decltype(detail::list_defaults<Grain>(typename Grain::Messages{}));
};

template <class T, class... Rest>
void make_each_default(EachOf<Messages<DefaultOf<T>, Rest...>>& each) {
  if constexpr (std::is_default_constructible_v<T>) {
    ::new (static_cast<void*>(&each.first.value)) T();
    each.first.exists = true;
  }
  if constexpr (sizeof...(Rest) > 0) detail::make_each_default(each.rest);
}

/// Of the type and, if it is a grain, of its messages. The buffer starts as zeros.
template <class T>
KW_KERNEL void make_defaults(std::span<typename DefaultsTrait<T>::Type> defaults) {
  detail::make_each_default(defaults[0]);
}

}  // namespace kw::detail
