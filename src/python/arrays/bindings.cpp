#include "python/arrays/bindings.hpp"

#include "python/arrays/daemons.hpp"

namespace kw::python {

void bind_arrays(nanobind::module_& module) {
  bind_layouts(module);
  bind_buffers(module);
  bind_cards(module);
  bind_dlpack(module);
  bind_loans(module);
  bind_submissions(module);
  bind_daemons();
  bind_kernels(module);
}

}  // namespace kw::python
