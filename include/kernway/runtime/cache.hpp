// The disk cache of compiled kernels, which all of a user's processes share. KERNWAY_CACHE_DIR moves it and
// KERNWAY_CACHE_SIZE limits it. Sizes are in bytes, and count each entry in whole blocks of 4 KiB.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace kw {

struct CacheUsage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

struct CacheStatus {
  /// Empty if the environment names none.
  std::filesystem::path directory;
  /// 0 if the cache is turned off.
  std::uint64_t limit_bytes = 0;
  CacheUsage total;
  /// By what the entries hold, such as `module` or `cuda`.
  std::map<std::string, CacheUsage> kinds;
  /// Why nothing can be added to it; empty if something can.
  std::string problem;
};

/// Changes nothing on the disk.
[[nodiscard]] CacheStatus cache_status();

/// Removes the entries that were used longest ago, until the rest take at most `bytes`, and returns what it
/// removed. Other processes may go on using the cache meanwhile. Throws kw::Error if an entry cannot be
/// removed.
CacheUsage trim_cache(std::uint64_t bytes);

/// As trim_cache(0). Kernels that are already loaded stay so.
CacheUsage clear_cache();

}  // namespace kw
