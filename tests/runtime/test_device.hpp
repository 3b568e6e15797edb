#pragma once

#include <cstdlib>

#include <kernway/kernway.hpp>

/// The one that KERNWAY_TEST_DEVICE names, or else the CPU.
inline kw::Device test_device() {
  const char* name = std::getenv("KERNWAY_TEST_DEVICE");
  return kw::Device(name != nullptr && *name != '\0' ? name : "cpu");
}
