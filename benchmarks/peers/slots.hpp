// How a native peer is called: `run_KERNEL` gets a slot for each argument of Kernway's kernel.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace bench {

using Floats = std::span<const float>;
using Ints = std::span<const int>;

/// A number, or `count` elements.
struct Slot {
  void* data;
  std::size_t count;

  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (std::is_arithmetic_v<T>) {
      return *static_cast<const T*>(data);
    } else {
      return {static_cast<typename T::pointer>(data), count};
    }
  }
};

template <class... Parameters>
void call(void (*function)(Parameters...), const Slot* slots) {
  [&]<std::size_t... index>(std::index_sequence<index...>) {
    function(slots[index].template as<Parameters>()...);
  }(std::index_sequence_for<Parameters...>{});
}

}  // namespace bench

#define BENCH_EXPORT(name) \
  extern "C" void run_##name(const Slot* slots) { call(name, slots); }
