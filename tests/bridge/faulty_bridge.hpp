#pragma once

#include <chrono>
#include <thread>

#include "device_support.hpp"

/// Leaves no fault and no lost CPU to the next test.
class FaultyBridge : public ::testing::Test {
 protected:
  void TearDown() override {
    kw::inject_faults("");
    kw::Device("cpu").initialize();
  }
};

/// Waits for something that the bridge does by itself.
template <class Condition>
bool comes_true(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return condition();
}
