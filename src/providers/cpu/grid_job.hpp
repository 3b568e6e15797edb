#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <mutex>
#include <span>

#include "image/cpu_abi.hpp"
#include "providers/cpu/thread_pool.hpp"
#include "providers/host_memory.hpp"
#include "providers/provider.hpp"

namespace kw::providers::cpu {

/// The fastest group size for a kernel that cannot observe it. The groups keep the items in row-major order.
Size3 fastest_group_size(const Size3& items, std::uint64_t lanes, unsigned threads);

/// Runs the groups of one dispatch, handing them out in ascending chunks.
class GridJob final : public Job {
 public:
  /// `scratch` has a block for each seat. Jobs share it, since only one runs at a time.
  GridJob(const Dispatch& dispatch, const image::cpu::Kernel& kernel, std::span<HostMemory> scratch);

  unsigned begin() noexcept override;
  void work(unsigned seat) noexcept override;
  void end() noexcept override;

 private:
  void reserve_scratch();
  void record(std::uint64_t first_group, const image::cpu::Fault& fault);

  const image::cpu::Kernel& kernel_;
  Observer& observer_;
  std::span<HostMemory> scratch_;
  image::cpu::Launch launch_{};
  std::uint64_t groups_ = 0;
  std::uint64_t largest_chunk_ = 1;

  std::atomic<std::uint64_t> next_group_ = 0;
  /// Set by the thread that takes the first chunk.
  std::chrono::steady_clock::time_point start_;

  std::mutex fault_mutex_;
  std::uint64_t faulting_chunk_ = std::numeric_limits<std::uint64_t>::max();
  Outcome outcome_;
};

}  // namespace kw::providers::cpu
