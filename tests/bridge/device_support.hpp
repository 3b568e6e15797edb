// For tests that break devices and bring them back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "../support/named_device.hpp"
#include "support.hpp"

using Words = std::vector<std::uint32_t>;

inline Words counting(std::size_t size) {
  Words words(size);
  std::iota(words.begin(), words.end(), 1U);
  return words;
}

/// What steps::stir makes of them.
inline Words stirred(Words words, std::uint32_t salt) {
  for (std::uint32_t& word : words) word = word * 31 + salt;
  return words;
}

template <class Action>
std::optional<kw::DeviceError> failure_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const kw::DeviceError& error) {
    return error;
  }
  return std::nullopt;
}

template <class Action>
std::optional<kw::FailureClass> class_of(Action action) {
  const std::optional<kw::DeviceError> error = failure_of(action);
  return error ? std::optional(error->failure_class()) : std::nullopt;
}

inline void forget_errors(const kw::Device& device) {
  while (error_of([&] { device.synchronize(); }) != "(no error)") {
  }
}

/// On the device that the parameter names, which may be `mock`. It leaves that device working.
class BreakableDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void TearDown() override {
    kw::inject_faults("");
    device.initialize();
    forget_errors(device);
  }

  [[nodiscard]] bool has_own_memory() const { return GetParam() != "cpu"; }

  void inject(const std::string& fault) const { kw::inject_faults(device.provider() + ":" + fault); }

  void lose_device() const {
    if (mock) {
      mock->inject({Operation::launch, kw::FailureClass::device_lost});
    } else {
      inject("lost:1");
    }
    kw::Buffer victim{counting(1)};
    EXPECT_EQ(class_of([&] { device.launch<steps::stir>(1, 1, victim).wait(); }),
              kw::FailureClass::device_lost);
  }

  [[nodiscard]] bool works() const {
    kw::Buffer y{counting(100)};
    device.launch<steps::stir>(100, 9, y);
    return y.read() == stirred(counting(100), 9);
  }

  std::optional<MockDevice> mock = GetParam() == "mock"
                                       ? std::optional(MockDevice({.is_reluctant = false, .records = true}))
                                       : std::nullopt;
  kw::Device device = mock ? kw::Device(*mock) : named_device(GetParam());
};

inline std::string name_of_case(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

#define ON_DEVICES(prefix, suite, ...) \
  INSTANTIATE_TEST_SUITE_P(prefix, suite, ::testing::Values(__VA_ARGS__), name_of_case)
