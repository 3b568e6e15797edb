#pragma once

#include <cstdint>
#include <exception>
#include <optional>

#include "bridge/error_as.hpp"
#include "bridge/steering.hpp"

namespace kw::detail {

/// Tells whether a message on which the bridge has given up should wait for the devices, or fail.
class Outage {
 public:
  bool explains(const std::exception_ptr& error, const Bridge& bridge) {
    const std::optional<DeviceError> failure = error_as<DeviceError>(error);
    if (!failure || error_as<TimeoutError>(error)) return false;
    if (failure->failure_class() != FailureClass::device_lost)
      return failure->failure_class() == FailureClass::transient;
    // If it keeps losing devices while another works, its own kernel brings them down.
    return !first_device_in_use(bridge) || ++losses_ <= bridge.options().max_retries + 1;
  }

 private:
  std::int64_t losses_ = 0;
};

}  // namespace kw::detail
