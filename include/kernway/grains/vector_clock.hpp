#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

namespace kw {

/// Tells exactly whether one event may have caused another, among a fixed set of participants. It can be part
/// of a grain's state or of a message.
template <std::size_t Participants>
struct VectorClock {
  std::array<std::uint64_t, Participants> counts{};

  /// Counts an event of that participant.
  constexpr void tick(std::size_t participant) { ++counts[participant]; }

  /// Takes in all that `other` has seen.
  constexpr void merge(const VectorClock& other) {
    for (std::size_t i = 0; i < Participants; ++i) {
      if (counts[i] < other.counts[i]) counts[i] = other.counts[i];
    }
  }

  [[nodiscard]] constexpr bool is_concurrent_with(const VectorClock& other) const {
    return (*this <=> other) == std::partial_ordering::unordered;
  }

  /// Less means that it happened before.
  friend constexpr std::partial_ordering operator<=>(const VectorClock& one, const VectorClock& other) {
    bool is_behind = false;
    bool is_ahead = false;
    for (std::size_t i = 0; i < Participants; ++i) {
      is_behind = is_behind || one.counts[i] < other.counts[i];
      is_ahead = is_ahead || one.counts[i] > other.counts[i];
    }
    if (is_behind) return is_ahead ? std::partial_ordering::unordered : std::partial_ordering::less;
    return is_ahead ? std::partial_ordering::greater : std::partial_ordering::equivalent;
  }
  friend constexpr bool operator==(const VectorClock& one, const VectorClock& other) {
    return (one <=> other) == std::partial_ordering::equivalent;
  }
};

}  // namespace kw
