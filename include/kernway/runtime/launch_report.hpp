#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <vector>

namespace kw {

/// Why a launch did not get its result from some device.
struct Detour {
  /// An id, or the name of a provider that has no device.
  std::string device;
  /// False if the device was passed over.
  bool was_attempted = false;
  std::string reason;
};

/// Where a launch ran, after how many attempts, and why.
struct LaunchReport {
  /// Of the last attempt.
  std::string device;
  std::string provider;
  /// The vendor's library that did an algorithm's work in the kernel's place, if any.
  std::string library{};
  /// On all devices.
  std::uint64_t attempts = 0;
  /// In the order in which they happened. Empty if the first choice ran it at once.
  std::vector<Detour> detours;
  /// What Event::wait throws. Null after a success.
  std::exception_ptr error;
};

}  // namespace kw
