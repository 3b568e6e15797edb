#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

using Milliseconds = std::chrono::duration<double, std::milli>;

struct Contender {
  std::string name;
  std::function<void()> run;
  /// Restores, off the clock, the input that a run spoils.
  std::function<void()> prepare = [] {};
};

inline const char* verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

/// Each contender's median wall-clock time over rounds in which all take a turn.
std::vector<Milliseconds> median_times(std::span<const Contender> contenders, unsigned rounds);

}  // namespace bench
