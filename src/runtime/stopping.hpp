// How work that runs too long is ended, mildest first. Call these on an open device, without the runtime's
// lock.
#pragma once

namespace kw::detail {

class DeviceState;

/// Asks each unfinished launch to end with a kw::CancelledError. False if the provider cannot promise that.
bool cancel_launches(DeviceState& device);

/// Kills the device's worker, or else gives the device up. Either way it is lost, and its commands end at
/// once. False if the provider can do neither.
bool stop_by_force(DeviceState& device);

}  // namespace kw::detail
