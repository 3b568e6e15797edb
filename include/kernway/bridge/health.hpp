// What a readiness probe needs to know.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/runtime/device.hpp>

namespace kw {

enum class BreakerState : std::uint8_t {
  closed,     ///< Launches pass.
  open,       ///< Launches go elsewhere.
  half_open,  ///< A trial is under way.
};

/// Returns the enumerator's name.
std::string_view to_string(BreakerState state);

struct KernelHealth {
  std::string kernel;
  BreakerState breaker = BreakerState::closed;
  std::string reason;
};

struct DeviceHealth {
  Device device;
  Health health = Health::healthy;
  BreakerState breaker = BreakerState::closed;
  /// Why it is unhealthy.
  std::string reason;
  std::uint64_t launches_in_flight = 0;
  /// Those whose breaker on this device is not closed.
  std::vector<KernelHealth> kernels;
};

struct HealthSnapshot {
  /// Some device of the chain takes launches.
  bool ready = false;
  /// Launches are going to a later device than the first, or a kernel is kept off the first.
  bool degraded = false;
  /// In the chain's order. A fallback is listed once the bridge has looked for it.
  std::vector<DeviceHealth> devices;
};

/// One JSON object.
std::string to_json(const HealthSnapshot& snapshot);

}  // namespace kw
