#pragma once

#include <cstdint>

namespace kw {

/// What buffers do with one device's own memory. All is 0 on a device that works on the host's.
struct MemoryStatistics {
  /// Blocks that the driver has been asked for so far. Those that come from the pool do not count.
  std::uint64_t allocations = 0;
  std::uint64_t bytes_in_use = 0;
  /// Kept for later buffers.
  std::uint64_t bytes_pooled = 0;

  /// Totals so far.
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t bytes_copied_from_peers = 0;
};

}  // namespace kw
