#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// Any thread may use it.
class HybridClock {
 public:
  /// An empty function stands for the system's clock.
  explicit HybridClock(std::function<Stamp::Time()> wall) : wall_(std::move(wall)) {}

  [[nodiscard]] Stamp::Time wall_time() const {
    if (wall_) return wall_();
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  }

  /// The first of `count` stamps in a row that are greater than all so far.
  Stamp tick(std::uint64_t count = 1) {
    const std::uint64_t wall = Stamp::at(std::max(wall_time(), Stamp::Time())).bits;
    std::uint64_t last = last_.load(std::memory_order_relaxed);
    while (!last_.compare_exchange_weak(last, std::max(last + 1, wall) + count - 1)) {
    }
    return {std::max(last + 1, wall)};
  }

  void observe(Stamp stamp) {
    std::uint64_t last = last_.load(std::memory_order_relaxed);
    while (last < stamp.bits && !last_.compare_exchange_weak(last, stamp.bits)) {
    }
  }

 private:
  const std::function<Stamp::Time()> wall_;
  std::atomic<std::uint64_t> last_ = 0;
};

}  // namespace kw::detail
