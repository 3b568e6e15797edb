// The untyped functions behind the algorithms' templates, as _kernway.algorithms. What the templates check as
// they compile is left to the package kernway._algorithms.
#pragma once

#include <nanobind/nanobind.h>

namespace kw::python {

void bind_algorithms(nanobind::module_& extension);

}  // namespace kw::python
