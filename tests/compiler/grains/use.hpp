#pragma once

#include <kernway/grains/turn_kernel.hpp>
#include <kernway/runtime/embedded.hpp>

#include "types.hpp"

/// Refers to a kernel as kw::Grains does, but needs no library.
template <auto kernel>
bool is_embedded() {
  return !kw::detail::kernel_listed_in_kernway_add_kernels<kernel>().image.empty();
}

bool listed_source_has_its_kernels();
