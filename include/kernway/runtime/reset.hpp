// What Device::reset does, and what it reports.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace kw {

/// Each level also does what those before it do.
enum class ResetType : std::uint8_t {
  soft,     ///< Drains the queues.
  context,  ///< Drops the loaded kernels.
  hard,     ///< Releases the device's memory.
  full,     ///< Opens the device anew, in a new worker if it is isolated.
};

/// Returns the enumerator's name.
std::string_view to_string(ResetType type);

struct ResetOptions {
  ResetType reset_type = ResetType::soft;
  bool clear_kernel_cache = false;
  bool clear_memory_pool = false;
  /// False cancels the queued work, whose events then throw kw::CancelledError.
  bool wait_for_completion = true;
  /// False leaves the context or worker of a device that passes its health check.
  bool force = false;
  /// False leaves the device closed until Device::initialize.
  bool reinitialize = true;
  std::chrono::nanoseconds timeout = std::chrono::seconds(30);

  static ResetOptions soft();
  static ResetOptions context();
  static ResetOptions hard();
  static ResetOptions full();
  static ResetOptions error_recovery();
  static ResetOptions grain_deactivation();
  static ResetOptions complete_cleanup();
  /// One of those above, or `default`. Throws kw::Error, listing them, for any other name.
  static ResetOptions preset(std::string_view name);
};

struct ResetResult {
  /// Its id.
  std::string device;
  ResetType reset_type = ResetType::soft;
  std::chrono::system_clock::time_point start;
  std::chrono::nanoseconds duration{};
  std::uint64_t bytes_freed = 0;
  std::uint64_t kernels_dropped = 0;
  std::uint64_t operations_cancelled = 0;
  /// Whose only current copy was on a device that no longer worked.
  std::uint64_t buffers_lost = 0;
  bool teardown_skipped = false;
  bool reopened = false;
};

}  // namespace kw
