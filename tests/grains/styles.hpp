// A grain type that is written in the less obvious ways that C++ allows.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <kernway/grain.hpp>

namespace grain_tests {

struct Interval {
  Interval(std::int32_t first, std::int32_t last) : length(last - first) {}

  std::int32_t length;
};

struct Mixer {
  static constexpr std::string_view grain_name = "mixer";
  using Key = kw::StringKey<5>;
  using Messages = kw::Messages<std::int32_t, double, bool, Interval>;

  std::int32_t whole = 0;
  double real = 0;

  /// It would accept a double and a bool too.
  void on(std::int32_t value, kw::Turn<Mixer>& /*turn*/) { whole += value; }
  void on(const double& value) noexcept { real += value; }
  static bool on(bool value) { return !value; }
  [[nodiscard]] std::pair<std::int32_t, double> on(Interval interval) const {
    return {whole + interval.length, real};
  }
};

}  // namespace grain_tests
