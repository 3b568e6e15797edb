#pragma once

#include "python/core/errors.hpp"

namespace kw::python {

void bind_grain_types(nb::module_& module);
void bind_silos(nb::module_& module);
void bind_grain_calls(nb::module_& module);
/// Only in a build with clusters.
void bind_clusters(nb::module_& module);

inline void bind_grains(nb::module_& module) {
  bind_grain_types(module);
  bind_silos(module);
  bind_grain_calls(module);
#ifdef KERNWAY_HAS_CLUSTERS
  bind_clusters(module);
#endif
}

}  // namespace kw::python
