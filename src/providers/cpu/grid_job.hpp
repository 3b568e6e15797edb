#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <mutex>
#include <span>
#include <vector>

#include <kernway/providers/provider.hpp>
#include "image/cpu_abi.hpp"
#include "providers/cpu/group_dealer.hpp"
#include "providers/cpu/thread_pool.hpp"
#include "providers/host_memory.hpp"

namespace kw::providers::cpu {

/// The fastest group size for a kernel that cannot observe it. The groups keep the items in row-major order.
Size3 fastest_group_size(const Size3& items, const image::cpu::Kernel& kernel, unsigned threads);

Outcome cancelled_outcome(bool has_begun, std::chrono::nanoseconds duration);

/// Runs the groups of one dispatch.
class GridJob final : public Job {
 public:
  /// `scratch` has a block for each seat. Jobs share it, since only one runs at a time.
  GridJob(const Dispatch& dispatch, const image::cpu::Kernel& kernel, Observer& observer,
          std::span<HostMemory> scratch, bool timed);

  unsigned begin() noexcept override;
  void work(unsigned seat) noexcept override;
  void end() noexcept override;
  void cancel() noexcept override;

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  [[nodiscard]] bool is_cancelled();
  void reserve_scratch();
  void record(std::uint64_t first_group, const image::cpu::Fault& fault);

  const image::cpu::Kernel& kernel_;
  Observer& observer_;
  std::span<HostMemory> scratch_;
  const bool timed_;
  /// The vector is for a kernel with more parameters than the array holds.
  std::array<image::cpu::Argument, 8> few_arguments_;
  std::vector<image::cpu::Argument> many_arguments_;
  image::cpu::Launch launch_{};
  /// The dealer counts from this one.
  std::uint64_t first_group_ = 0;
  std::uint64_t groups_ = 0;
  GroupDealer dealer_;

  bool has_begun_ = false;
  std::atomic<bool> has_started_ = false;
  /// Set by the thread that takes the first chunk.
  std::chrono::steady_clock::time_point start_;

  std::mutex fault_mutex_;
  std::uint64_t faulting_chunk_ = std::numeric_limits<std::uint64_t>::max();
  Outcome outcome_;
};

}  // namespace kw::providers::cpu
