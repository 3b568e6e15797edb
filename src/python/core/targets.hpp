// What `device=` names. kw.Device, kw.Queue and kw.Bridge keep their C++ handle in `_native`.
#pragma once

#include <variant>

#include <kernway/algorithms/target.hpp>

#include "python/core/errors.hpp"

namespace kw::python {

/// Takes None or a null handle for the best device, a name, a kw.Device, a kw.Queue or a kw.Bridge. It needs
/// the GIL, and releases it while it looks for a device or opens one.
Target target_of(nb::handle device);

/// Like target_of, for what needs a bridge: a new one over just the device, or with the default options for
/// None.
Bridge bridge_for(nb::handle device);

/// What launches on the target; a device's default queue for a device.
const std::variant<Queue, Bridge>& launcher_of(const Target& target);

void bind_targets(nb::module_& module);

}  // namespace kw::python
