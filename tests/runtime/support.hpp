#pragma once

#include <cstdlib>
#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/kernway.hpp>

#include "checks.hpp"
#include "kernels.hpp"
#include "mock_device.hpp"
#include "test_device.hpp"

inline void forget_failures(const kw::Device& device) {
  while (error_of([&] { device.synchronize(); }) != "(no error)") {
  }
}

/// Keeps the CPU busy until open() or its own end, so that what is launched meanwhile is certainly queued.
/// Other devices print only afterwards, so it does nothing there.
class Blockade {
 public:
  explicit Blockade(const kw::Device& device) {
    if (device.provider() != "cpu") return;
    device.redirect_printf([opened = opener_->get_future().share()](std::string_view) { opened.wait(); });
    device.launch<say>(1, 0);
    device.redirect_printf({});
  }

  void open() { opener_.reset(); }

 private:
  std::optional<std::promise<void>> opener_{std::in_place};
};

/// For any device; KERNWAY_TEST_DEVICE may also be `mock`. It leaves no failure that would reach the next
/// test.
class DeviceTest : public ::testing::Test {
 protected:
  void TearDown() override {
    forget_failures(device);
    forget_failures(cpu);
  }

  kw::Device cpu{"cpu"};
  kw::Device device =
      test_device_name() == "mock" ? MockDevice({.is_reluctant = false, .records = true}) : test_device();
};

class CpuTest : public DeviceTest {
 protected:
  CpuTest() { device = cpu; }
};
