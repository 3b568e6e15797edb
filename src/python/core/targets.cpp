#include "python/core/targets.hpp"

#include <map>

#include <fmt/format.h>

#include "algorithms/engine/target_state.hpp"
#include "bridge/steering.hpp"
#include "python/core/options.hpp"
#include "python/core/tracing.hpp"
#include "runtime/access.hpp"
#include "runtime/device_state.hpp"

namespace kw::python {
namespace {

/// Guarded by the GIL. Never destroyed, since a call may come at exit.
std::map<std::string, Target>& known_targets() {
  static auto& known = *new std::map<std::string, Target>;
  return known;
}

bool is_ready(const Device& device) {
  const detail::DeviceState& state = *detail::Access::state(device);
  return state.has_opened() && !state.is_lost();
}

Target target_named(const std::string& name) {
  const auto found = known_targets().find(name);
  if (found != known_targets().end() && is_ready(std::get<Queue>(launcher_of(found->second)).device()))
    return found->second;
  const Target fresh = [&] {
    const nb::gil_scoped_release unlocked;
    return Target(Device(name));
  }();
  known_targets().insert_or_assign(name, fresh);
  return fresh;
}

Target target_of_device(const Device& device) {
  if (is_ready(device)) return device;
  const nb::gil_scoped_release unlocked;
  return device;
}

}  // namespace

Target target_of(nb::handle device) {
  if (!device.is_valid() || device.is_none()) return target_named("auto");
  if (nb::isinstance<nb::str>(device)) {
    Py_ssize_t length = 0;
    const char* name = PyUnicode_AsUTF8AndSize(device.ptr(), &length);
    if (name == nullptr) throw nb::python_error();
    return target_named(std::string(name, length));
  }
  static PyObject* const attribute = PyUnicode_InternFromString("_native");
  const nb::object native = nb::getattr(device, attribute, nb::none());
  if (nb::isinstance<Device>(native)) return target_of_device(*nb::inst_ptr<Device>(native));
  if (nb::isinstance<Queue>(native)) return *nb::inst_ptr<Queue>(native);
  if (nb::isinstance<Bridge>(native)) {
    const Bridge& bridge = *nb::inst_ptr<Bridge>(native);
    capture_context_for(bridge);
    return bridge;
  }
  throw_type_error(
      fmt::format("device must be a name such as 'cpu', a kw.Device, a kw.Queue or a kw.Bridge, but is a {}",
                  nb::type_name(device.type()).c_str()));
}

Bridge bridge_for(nb::handle device) {
  const std::optional<Target> target = device.is_none() ? std::nullopt : std::optional(target_of(device));
  const nb::gil_scoped_release unlocked;
  if (!target) return {};
  if (const auto* bridge = std::get_if<Bridge>(&launcher_of(*target))) return *bridge;
  return detail::bridge_over({std::get<Queue>(launcher_of(*target)).device()}, {});
}

const std::variant<Queue, Bridge>& launcher_of(const Target& target) {
  return detail::Access::state(target)->launcher;
}

void bind_targets(nb::module_& module) {
  // The first working one, for a bridge.
  module.def(
      "device_of",
      [](nb::handle device) {
        const Target target = target_of(device);
        const nb::gil_scoped_release unlocked;
        return detail::device_of(*detail::Access::state(target));
      },
      nb::arg("device").none());
}

}  // namespace kw::python
