#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kernway/algorithms.hpp>

#include "../runtime/test_device.hpp"
#include "algorithms/engine/target_state.hpp"

/// A bridge from the test device to the CPU. Two of its next launches fail halfway, the first with `fault`.
inline kw::Bridge troubled_bridge(const std::string& fault) {
  static const std::string provider(test_device_name());
  static kw::Bridge bridge({.default_backend = provider, .fallback_chain = {"cpu"}, .retry_backoff = {}});
  static std::atomic<unsigned> calls = 0;
  // Most algorithms have few launches, and some have many.
  constexpr std::array places{1, 2, 1, 3, 2, 4, 6, 1, 9, 3, 14};
  const int place = places.at(calls++ % places.size());
  if (fault == "lost") bridge.reset();
  kw::inject_faults(provider + ":" + fault + ":" + std::to_string(place) + "," + provider +
                    ":partial:" + std::to_string(2 * place + 1));
  return bridge;
}

/// The device of KERNWAY_TEST_DEVICE, in the style of KERNWAY_TEST_STYLE if that is `chunks` or `tiles`. With
/// KERNWAY_TEST_FAULT set to `partial` or `lost`, it is behind a bridge and fails.
inline kw::Target test_target() {
  using kw::detail::Style;
  const char* fault = std::getenv("KERNWAY_TEST_FAULT");
  const kw::Target target = fault == nullptr ? kw::Target(test_device()) : troubled_bridge(fault);
  const char* style = std::getenv("KERNWAY_TEST_STYLE");
  if (style == nullptr) return target;
  return kw::detail::with_style(target, std::string_view(style) == "tiles" ? Style::tiles : Style::chunks);
}

/// Around the sizes of a vector, a group and a tile.
inline constexpr std::array<std::size_t, 9> ragged_sizes{0, 1, 2, 31, 257, 1000, 4096, 4099, 70'001};

/// EXPECT_THAT([&] { ... }, throws_error("part of the message"))
template <class Exception = kw::Error>
auto throws_error(const char* part) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part));
}
