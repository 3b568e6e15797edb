#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string_view>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kernway/algorithms.hpp>

#include "../runtime/test_device.hpp"
#include "algorithms/engine/target_state.hpp"

/// The device of KERNWAY_TEST_DEVICE, in the style of KERNWAY_TEST_STYLE if that is `chunks` or `tiles`.
inline kw::Target test_target() {
  const char* style = std::getenv("KERNWAY_TEST_STYLE");
  if (style == nullptr) return test_device();
  using kw::detail::Style;
  return kw::detail::with_style(test_device(),
                                std::string_view(style) == "tiles" ? Style::tiles : Style::chunks);
}

/// Around the sizes of a vector, a group and a tile.
inline constexpr std::array<std::size_t, 9> ragged_sizes{0, 1, 2, 31, 257, 1000, 4096, 4099, 70'001};

/// EXPECT_THAT([&] { ... }, throws_error("part of the message"))
template <class Exception = kw::Error>
auto throws_error(const char* part) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part));
}
