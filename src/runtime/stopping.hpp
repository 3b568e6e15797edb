// How work that runs too long is ended, mildest first. Call these on an open device, without the runtime's
// lock.
#pragma once

#include <chrono>

namespace kw::detail {

class DeviceState;

/// Asks each unfinished launch to end with a kw::CancelledError. False if the provider cannot promise that.
bool cancel_launches(DeviceState& device);

/// Kills the device's worker, or else gives the device up. Either way it is lost, and its commands end at
/// once. False if the provider can do neither.
bool stop_by_force(DeviceState& device);

/// Cancels the launches. Those that cannot be cancelled have until the deadline to end, and are then stopped
/// by force. Returns whether the queues will soon be empty.
bool stop_work(DeviceState& device, std::chrono::steady_clock::time_point deadline);

}  // namespace kw::detail
