#pragma once

#include <kernway/kernway.hpp>

/// An embedded kernel as a module would give it, so that it takes untyped buffers.
template <auto kernel>
kw::Kernel kernel_of() {
  return kw::detail::load_embedded(kw::detail::kernel_listed_in_kernway_add_kernels<kernel>(),
                                   kw::detail::program_of<kernel>);
}
