// What every side's actors keep and compute. It is C++17, as the peer's headers need.
#pragma once

#include <array>
#include <cstdint>

namespace bench {

constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 33U)) * 0xff51afd7ed558ccdU;
  bits = (bits ^ (bits >> 33U)) * 0xc4ceb9fe1a85ec53U;
  return bits ^ (bits >> 33U);
}

/// The actors have places from 0 on. Their keys are spread over all 64 bits, as ids from elsewhere are.
constexpr std::uint64_t key_at(std::uint32_t place) { return scramble(place); }

struct Tally {
  std::uint64_t count = 0;
  std::uint64_t checksum = 0;

  void take(std::int32_t value) {
    ++count;
    checksum = checksum * 31 + static_cast<std::uint64_t>(value);
  }
  /// For messages of several senders, which have no set order.
  void take_in_any_order(std::int32_t value) {
    ++count;
    checksum += static_cast<std::uint64_t>(value);
  }
  [[nodiscard]] std::uint64_t digest() const { return scramble(checksum) + count; }
};

/// 256 bytes: the last readings, their sum, and how many were far above the mean.
struct History {
  static constexpr std::uint32_t window = 56;

  Tally tally;
  std::int64_t sum = 0;
  std::uint64_t spikes = 0;
  std::array<std::int32_t, window> recent{};

  void take(std::int32_t value) {
    if (std::int64_t{value} * window > 2 * sum) ++spikes;
    std::int32_t& oldest = recent[tally.count % window];
    sum += std::int64_t{value} - oldest;
    oldest = value;
    tally.take(value);
  }
  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t all = scramble(tally.digest() + spikes) + static_cast<std::uint64_t>(sum);
    for (const std::int32_t value : recent) all = all * 31 + static_cast<std::uint64_t>(value);
    return all;
  }
};

/// A message that each actor hands on to another, far away, while hops are left.
struct Baton {
  static constexpr std::uint32_t usual_hops = 3;

  std::int32_t value = 0;
  std::uint32_t place = 0;
  std::uint32_t places = 0;
  std::uint32_t hops = usual_hops;

  [[nodiscard]] Baton next() const {
    const std::uint64_t random = scramble(place + (static_cast<std::uint64_t>(value) << 32U) + hops) >> 32U;
    return {value, static_cast<std::uint32_t>(random * places >> 32U), places, hops - 1};
  }
};

}  // namespace bench
