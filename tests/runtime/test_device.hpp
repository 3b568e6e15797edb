#pragma once

#include <cstdlib>

#include <kernway/kernway.hpp>

#include "../support/named_device.hpp"

/// KERNWAY_TEST_DEVICE, or else the CPU.
inline std::string_view test_device_name() {
  const char* name = std::getenv("KERNWAY_TEST_DEVICE");
  return name != nullptr && *name != '\0' ? name : "cpu";
}

inline kw::Device test_device() { return named_device(test_device_name()); }
