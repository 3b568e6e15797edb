// Runs any provider in worker processes, one for each open device.
#pragma once

#include "providers/registry.hpp"

namespace kw::providers::isolation {

/// The same devices under the same name. This process neither makes the provider nor loads its driver.
Registration isolate(const Registration& registration);

}  // namespace kw::providers::isolation
