#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <vector>

#include "providers/opencl/device_info.hpp"

namespace kw::providers::opencl {

/// What a runaway kernel occupies: one device, or all of PoCL's CPU devices, which share their threads. It
/// lives as long as the process, and any thread may use it.
class Processors {
 public:
  static Processors& of(const DeviceInfo& device);

  /// The queues that run users' kernels.
  void add_queue(cl_command_queue queue);
  void remove_queue(cl_command_queue queue);

  /// Each abandon() begins a new era, and gives up the contexts of the last.
  [[nodiscard]] std::uint64_t era() const { return era_; }
  /// False if the driver runs kernels on its caller's thread.
  bool abandon(const Driver& driver);
  /// Whether something that was given up has not ended yet.
  [[nodiscard]] bool are_occupied(const Driver& driver);

 private:
  std::atomic<std::uint64_t> era_ = 0;

  std::mutex mutex_;
  std::set<cl_command_queue> queues_;
  std::vector<cl_event> abandoned_ends_;
};

/// What await() returns in place of a status.
inline constexpr cl_int abandoned_status = -0x4B57;

[[nodiscard]] cl_int status_of(const Driver& driver, cl_event event);
/// The final status of an event whose queue was flushed, unless that era of its processors ends first.
[[nodiscard]] cl_int await(const DeviceInfo& device, cl_event event, const Processors& processors,
                           std::uint64_t era);

}  // namespace kw::providers::opencl
