#pragma once

#include <nanobind/nanobind.h>

namespace kw::python {

/// Calls the others.
void bind_arrays(nanobind::module_& module);

void bind_buffers(nanobind::module_& module);
void bind_cards(nanobind::module_& module);
void bind_dlpack(nanobind::module_& module);
void bind_kernels(nanobind::module_& module);
void bind_layouts(nanobind::module_& module);
void bind_loans(nanobind::module_& module);
void bind_submissions(nanobind::module_& module);

}  // namespace kw::python
