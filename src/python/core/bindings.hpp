#pragma once

#include "python/core/errors.hpp"

namespace kw::python {

/// Errors, options, modules, devices and the bridge. The other parts of the extension build on them.
void bind_core(nb::module_& module);

void bind_batching(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_jobs(nb::module_& module);

}  // namespace kw::python
