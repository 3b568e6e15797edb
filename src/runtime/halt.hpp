// The steps that resetting and reopening share. Call them without the runtime's lock.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/claim.hpp"
#include "runtime/device_state.hpp"

namespace kw::detail {

/// How long the steps may wait in all.
class Patience {
 public:
  /// Without end.
  Patience() = default;
  Patience(const DeviceState& device, std::chrono::nanoseconds limit);

  [[nodiscard]] std::chrono::nanoseconds left() const;
  /// Throws kw::TimeoutError if it has run out. `activity` completes "while it".
  void check(std::string_view activity) const;
  void wait(std::string_view activity, const std::function<bool()>& is_done) const;

 private:
  std::string_view device_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds limit_ = std::chrono::nanoseconds::max();
};

/// Holds back other threads' launches on one device. Work elsewhere goes on.
class Halt {
 public:
  /// Later launches wait from now on.
  Halt(DeviceState& device, const Patience& patience);
  Halt(const Halt&) = delete;
  Halt& operator=(const Halt&) = delete;
  ~Halt();

  /// Whether earlier launches have all been queued, and have finished. Ask until it is true, before the rest.
  [[nodiscard]] bool has_settled();

  /// Gives every buffer's block to the pool, after moving to the host what only the device has. Returns how
  /// many buffers had data that a lost device took with it.
  std::uint64_t evict_buffers();

 private:
  /// Returns nothing if no buffer is left, and otherwise whether this one lost data.
  std::optional<bool> evict_next();

  DeviceState& device_;
  const Patience& patience_;
  std::optional<Claim> claim_;
};

/// Returns the pool's blocks to the driver.
void empty_pool(DeviceState& device);
/// These return the number of kernels dropped. The second needs the buffers evicted.
std::uint64_t unload_kernels(DeviceState& device, const Patience& patience);
std::uint64_t close_executor(DeviceState& device, const Patience& patience);

}  // namespace kw::detail
