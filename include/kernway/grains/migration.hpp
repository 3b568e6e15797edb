#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <type_traits>

#include <kernway/grains/answer.hpp>
#include <kernway/grains/turn_kernel.hpp>
#include <kernway/runtime/launcher.hpp>

namespace kw {

namespace detail {

template <auto kernel>
Kernel embedded_kernel() {
  return load_embedded(kernel_listed_in_kernway_add_kernels<kernel>(), program_of<kernel>);
}

}  // namespace detail

/// Turns a stored state or message of an older layout into today's. kw::migration makes one.
struct Migration {
  /// Of detail::show_layout, for each of the two types.
  Kernel from;
  Kernel to;
  std::function<void(std::span<const std::byte> from, std::span<std::byte> to)> convert;
};

/// `Old` is the struct as it was, under any name, and `convert` takes it and returns today's.
template <class Old, class Convert>
Migration migration(Convert convert) {
  using New = std::remove_cvref_t<std::invoke_result_t<const Convert&, const Old&>>;
  return {detail::embedded_kernel<detail::show_layout<Old>>(),
          detail::embedded_kernel<detail::show_layout<New>>(),
          [convert](std::span<const std::byte> from, std::span<std::byte> to) {
            const New converted = convert(detail::value_from<Old>(from));
            std::memcpy(to.data(), &converted, sizeof(New));
          }};
}

}  // namespace kw
