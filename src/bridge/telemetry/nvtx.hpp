#pragma once

#include <cstdint>
#include <optional>

namespace kw::detail {

/// NVTX's ranges, which may end on another thread than they start on.
struct Nvtx {
  std::uint64_t (*start_range)(const char* name);
  void (*end_range)(std::uint64_t range);

  /// Empty unless a profiler has attached to the process. Throws kw::Error if one has and NVTX is missing.
  static std::optional<Nvtx> load();
};

}  // namespace kw::detail
