// Runs a kernel as the host compiler built it, for unit tests, debuggers and sanitizers. This needs no
// device and no kernway_add_kernels.
#pragma once

#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

#include <kernway/kernel.hpp>
#include <kernway/runtime/launch_shape.hpp>

namespace kw {

/// Calls `item` for each item of a launch, in order and on this thread, with kw::global_id() and the rest
/// set. Items that wait at a barrier or for their subgroup are kept on fibers, each with a stack of 1 MiB. An
/// exception from `item` ends the launch and is passed on. Throws kw::Error for a bad shape, or for subgroup
/// operations whose order it cannot tell.
void for_each_host_item(const LaunchShape& shape, const std::function<void()>& item);

namespace detail {

template <class Parameter, class Given>
Parameter host_argument(Given& given) {
  if constexpr (std::is_pointer_v<Parameter> && std::ranges::contiguous_range<Given&>) {
    return std::ranges::data(given);
  } else if constexpr (std::ranges::contiguous_range<Given&>) {
    return Parameter(given);  // A span of fixed extent is made only explicitly.
  } else {
    return given;
  }
}

template <class... Parameters, class... Given>
void run_on_host(void (*kernel)(Parameters...), const LaunchShape& shape, Given&... given) {
  static_assert(sizeof...(Given) == sizeof...(Parameters),
                "the number of arguments after the launch's shape differs from the kernel's parameters");
  const auto run = [&](const auto&... arguments) {
    for_each_host_item(shape, [&] { kernel(arguments...); });
  };
  run(host_argument<std::remove_cvref_t<Parameters>>(given)...);
}

}  // namespace detail

/// Like Device::launch, but each buffer is a vector, array, span or pointer of the caller's, and the call
/// returns when the work is done. Indices are not checked.
template <auto kernel, class... Arguments>
void run_on_host(const LaunchShape& shape, Arguments&&... arguments) {
  detail::run_on_host(kernel, shape, arguments...);
}

template <auto kernel, class... Arguments>
void run_on_host(const Extent& items, Arguments&&... arguments) {
  detail::run_on_host(kernel, {.items = items}, arguments...);
}

}  // namespace kw
