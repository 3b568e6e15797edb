#pragma once

#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

struct Twin {
  static constexpr std::string_view grain_name = "twin";
  using Messages = kw::Messages<std::int32_t>;

  std::uint64_t count = 0;
  std::uint64_t checksum = 0;

  void on(const std::int32_t& value) {
    ++count;
    checksum = checksum * 31 + static_cast<std::uint64_t>(value);
  }
};
