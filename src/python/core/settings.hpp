// kw::BridgeOptions as _kernway.Settings, which also carries a device's criteria and a reset's options. Its
// fields and their ranges are those of the configuration file's reader.
#pragma once

#include "python/core/errors.hpp"

namespace kw::python {

void bind_settings(nb::module_& module);

}  // namespace kw::python
