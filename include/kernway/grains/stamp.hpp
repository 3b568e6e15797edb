#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace kw {

/// A reading of a hybrid logical clock. It stays near the wall clock, and is greater than the stamp of
/// everything that may have caused it.
struct Stamp {
  using Time = std::chrono::time_point<std::chrono::system_clock, std::chrono::microseconds>;
  static constexpr unsigned counter_bits = 12;

  /// Microseconds since 1970, above a counter that carries into them.
  std::uint64_t bits = 0;

  [[nodiscard]] static constexpr Stamp at(Time time) {
    return {static_cast<std::uint64_t>(time.time_since_epoch().count()) << counter_bits};
  }
  [[nodiscard]] constexpr Time time() const {
    return Time(std::chrono::microseconds(static_cast<std::int64_t>(bits >> counter_bits)));
  }

  friend constexpr auto operator<=>(const Stamp&, const Stamp&) = default;
};

}  // namespace kw
