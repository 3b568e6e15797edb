#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "bridge/telemetry.hpp"

namespace kw::detail {

/// A circuit breaker. The runtime's lock guards it.
struct Breaker {
  static constexpr std::chrono::seconds longest_interval{10};

  BreakerState state = BreakerState::closed;
  std::string reason;
  /// Launches in a row that have given up.
  std::int64_t give_ups = 0;
  /// When the next trial is due.
  Clock::time_point due = Clock::time_point::max();
  std::chrono::nanoseconds interval{};

  /// Each failed trial doubles the wait for the next.
  void open(std::string why, std::chrono::nanoseconds first_interval) {
    const std::chrono::nanoseconds doubled =
        std::min<std::chrono::nanoseconds>(2 * interval, longest_interval);
    interval = std::max(first_interval, doubled);
    state = BreakerState::open;
    reason = std::move(why);
    due = Clock::now() + interval;
  }
};

}  // namespace kw::detail
