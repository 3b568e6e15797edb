// What stands in for a cubin or for PTX: this header, and then a shared library.
#pragma once

#include <array>
#include <cstdint>

namespace test_driver {

struct ImageHeader {
  static constexpr std::array<char, 8> expected_magic{'k', 'w', 't', 'e', 's', 't', '1', '\0'};

  std::array<char, 8> magic = expected_magic;
  std::int32_t architecture = 0;
  std::int32_t is_ptx = 0;
  std::uint64_t register_limit = 255;
  std::uint64_t library_bytes = 0;
};

}  // namespace test_driver
