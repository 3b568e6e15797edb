#pragma once

#include <map>
#include <string>

#include <kernway/bridge/health.hpp>

#include "bridge/telemetry/tallies.hpp"

namespace kw::detail {

/// Prometheus's text format. The sensors are by the device's id.
std::string exposition_of(Tallies& tallies, const HealthSnapshot& health,
                          const std::map<std::string, DeviceSensors>& sensors);

}  // namespace kw::detail
