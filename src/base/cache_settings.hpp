#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace kw::cache {

struct Settings {
  /// Empty if the environment names no place.
  std::filesystem::path directory;
  /// In bytes. 0 turns the cache off.
  std::uint64_t limit = std::uint64_t{1} << 30U;

  /// Throws kw::Error for a malformed KERNWAY_CACHE_SIZE.
  static Settings from_environment();
};

/// Reads `4096`, `500M`, `1.5 GiB` and the like. Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace kw::cache
