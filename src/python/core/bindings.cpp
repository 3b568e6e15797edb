#include "python/core/bindings.hpp"

#include "python/core/deferred.hpp"
#include "python/core/options.hpp"
#include "python/core/settings.hpp"
#include "python/core/sources.hpp"
#include "python/core/targets.hpp"

namespace kw::python {

void bind_core(nb::module_& module) {
  // Objects that a daemon thread or a reference cycle keeps until exit are not worth a report.
  nb::set_leak_warnings(false);
  module.attr("version") = KERNWAY_VERSION;
  bind_errors(module);
  bind_deferred(module);
  bind_options(module);
  bind_sources(module);
  bind_settings(module);
  bind_devices(module);
  bind_targets(module);
  bind_batching(module);
  bind_jobs(module);
}

}  // namespace kw::python
