#include <nanobind/stl/string.h>
#include <kernway/runtime/faults.hpp>

#include "bridge/validation.hpp"
#include "python/core/bindings.hpp"
#include "python/core/blocking.hpp"
#include "python/core/deferred.hpp"
#include "python/core/options.hpp"
#include "runtime/access.hpp"

namespace kw::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// What devices, queues and bridges have in common.
template <class Handle>
nb::class_<Handle> bind_launcher(nb::module_& module, const char* name) {
  return nb::class_<Handle>(module, name)
      .def("synchronize", [](const Handle& handle) { interruptibly([&] { handle.synchronize(); }); })
      .def(
          "redirect_printf",
          [](const Handle& handle, nb::handle callable) {
            const auto sink = printf_sink_from(callable);
            briefly([&] { handle.redirect_printf(sink); });
          },
          nb::arg().none());
}

/// A getter of a handle as a function that returns its report.
template <auto getter, class Handle>
nb::object ask(const Handle& handle) {
  return briefly([&] { return (handle.*getter)(); });
}

void bind_device(nb::module_& module) {
  bind_launcher<Device>(module, "Device")
      .def("id", [](const Device& device) { return device.id(); })
      .def("provider", [](const Device& device) { return device.provider(); })
      .def("is_isolated", &Device::is_isolated)
      .def("equals", [](const Device& one, const Device& other) { return one == other; })
      .def("name", ask<&Device::name, Device>)
      .def("health", ask<&Device::health, Device>)
      .def("capabilities", ask<&Device::capabilities, Device>)
      .def("sensors", ask<&Device::sensors, Device>)
      .def("memory_statistics", ask<&Device::memory_statistics, Device>)
      .def("worker_process_id", ask<&Device::worker_process_id, Device>)
      .def("default_queue", &Device::default_queue, Unlocked())
      .def("initialize", &Device::initialize, Unlocked())
      .def("trim_memory_pool",
           [](const Device& device) { run_or_leave([device] { device.trim_memory_pool(); }); })
      .def(
          "set_memory_pool_limit",
          [](const Device& device, nb::handle bytes) {
            run_or_leave([device, limit = value_from<std::uint64_t>(bytes, "the limit")] {
              device.set_memory_pool_limit(limit);
            });
          },
          nb::arg().none())
      .def("reset",
           [](const Device& device, const BridgeOptions& settings) {
             return plain(patiently([device, options = settings.reset] { return device.reset(options); }));
           })
      .def("settings", [](const Device& device) {
        const detail::DeviceState& state = *detail::Access::state(device);
        return BridgeOptions{.provider_options = {{state.provider, {.isolate = state.is_isolated}}},
                             .metal = state.metal.value_or(MetalOptions{})};
      });

  module.def(
      "find_device",
      [](nb::handle given, const BridgeOptions& settings) {
        const auto name = value_from<std::string>(given, "a device's name");
        const nb::gil_scoped_release unlocked;
        return detail::Access::construct<Device>(
            detail::find_device(name, detail::scope_of(settings), settings.selection));
      },
      nb::arg().none(), nb::arg());
  module.def("all_devices", [] { return briefly(Device::all); });
  module.def("rank_devices", [](const BridgeOptions& settings) {
    return briefly([&] { return rank_devices(settings.selection, settings.metal); });
  });
  module.def("unavailable_providers", [] { return briefly(unavailable_providers); });
}

void bind_queue(nb::module_& module) {
  bind_launcher<Queue>(module, "Queue")
      .def("device", [](const Queue& queue) { return plain(queue.device()); })
      .def("equals", [](const Queue& one, const Queue& other) { return one == other; });
  module.def("make_queue", [](const Device& device, nb::handle keywords) {
    QueueOptions options;
    read_options("Queue", keywords, {{"timed", options.timed}, {"timeout", options.timeout}});
    const nb::gil_scoped_release unlocked;
    return Queue(device, options);
  });
}

void bind_bridge(nb::module_& module) {
  bind_launcher<Bridge>(module, "Bridge")
      .def(nb::init<const BridgeOptions&>(), Unlocked())
      .def("settings", [](const Bridge& bridge) { return bridge.options(); })
      .def("devices", ask<&Bridge::devices, Bridge>)
      .def("health", ask<&Bridge::health, Bridge>)
      .def("metrics", ask<&Bridge::metrics, Bridge>)
      .def("profile", ask<&Bridge::profile, Bridge>)
      .def("reset", [](const Bridge& bridge, const BridgeOptions& settings) {
        return plain(patiently([bridge, options = settings.reset] { return bridge.reset(options); }));
      });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device(module);
  bind_queue(module);
  bind_bridge(module);

  module.def(
      "inject_faults",
      [](nb::handle given) {
        briefly([plan = value_from<std::string>(given, "the plan")] { inject_faults(plan); });
      },
      nb::arg().none());
  module.def("injected_fault_count", injected_fault_count, Unlocked());
  module.def("cache_status", [] { return briefly(cache_status); });
  module.def(
      "trim_cache",
      [](nb::handle given) {
        return briefly([bytes = value_from<std::uint64_t>(given, "the size")] { return trim_cache(bytes); });
      },
      nb::arg().none());
}

}  // namespace kw::python
