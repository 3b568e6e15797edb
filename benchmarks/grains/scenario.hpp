// One workload: its options and its messages.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "states.hpp"

namespace bench {

inline constexpr const char* scenario_usage = R"(Options, with the default first:
  --calls=columns|tells|sends|ask|ring   in bulk, one by one, from grain to grain, or round trips
  --keys=uniform|zipf
  --state=small|twin    16 or 256 bytes; a twin takes columns or tells
  --grains=1000000
  --messages=2000000    in each round
  --rounds=5
  --store=FILE          a new one; each round ends with a checkpoint
  --goal-us=N           says whether the median round trip is within it
  --paced               starts each round at a line of input, and prints JSON
)";

enum class Calls : std::uint8_t { columns, tells, sends, ask, ring };

struct Scenario {
  Calls calls = Calls::columns;
  bool is_skewed = false;
  bool has_twins = false;
  std::uint32_t grains = 1'000'000;
  std::uint32_t messages = 2'000'000;
  std::uint32_t rounds = 5;
  std::string store;
  std::uint32_t goal_us = 0;
  bool is_paced = false;

  [[nodiscard]] bool has_round_trips() const { return calls == Calls::ask || calls == Calls::ring; }
  /// The turns that one of the caller's messages causes.
  [[nodiscard]] std::uint32_t turns_each() const { return calls == Calls::sends ? Baton::usual_hops + 1 : 1; }
};

/// Returns whether the option is known and its value fits.
inline bool set_option(Scenario& scenario, std::string_view name, std::string_view value) {
  const auto number = [&](std::uint32_t& target) {
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), target);
    return error == std::errc() && end == value.data() + value.size() && target > 0;
  };
  const auto choose = [&](auto& target,
                          const std::map<std::string_view, std::decay_t<decltype(target)>>& all) {
    const auto found = all.find(value);
    if (found != all.end()) target = found->second;
    return found != all.end();
  };
  if (name == "--calls") {
    return choose(scenario.calls, {{"columns", Calls::columns},
                                   {"tells", Calls::tells},
                                   {"sends", Calls::sends},
                                   {"ask", Calls::ask},
                                   {"ring", Calls::ring}});
  }
  if (name == "--keys") return choose(scenario.is_skewed, {{"uniform", false}, {"zipf", true}});
  if (name == "--state") return choose(scenario.has_twins, {{"small", false}, {"twin", true}});
  if (name == "--paced") return choose(scenario.is_paced, {{"", true}});
  if (name == "--grains") return number(scenario.grains);
  if (name == "--messages") return number(scenario.messages);
  if (name == "--rounds") return number(scenario.rounds);
  if (name == "--goal-us") return number(scenario.goal_us);
  if (name == "--store") return !(scenario.store = value).empty();
  return false;
}

/// Throws std::invalid_argument. A later option overrides an earlier one.
inline Scenario parse_scenario(const std::vector<std::string_view>& words) {
  Scenario scenario;
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(0, word.find('='));
    if (!set_option(scenario, name, word.substr(std::min(name.size() + 1, word.size()))))
      throw std::invalid_argument("cannot use '" + std::string(word) + "'");
  }
  if (scenario.has_twins && scenario.calls != Calls::columns && scenario.calls != Calls::tells)
    throw std::invalid_argument("a twin takes only columns or tells");
  return scenario;
}

/// The caller's messages.
struct Traffic {
  std::vector<std::uint32_t> places;
  std::vector<std::int32_t> values;
};

/// A message for every actor.
inline Traffic first_traffic(const Scenario& scenario) {
  Traffic traffic{std::vector<std::uint32_t>(scenario.grains), std::vector<std::int32_t>(scenario.grains, 1)};
  for (std::uint32_t place = 0; place < scenario.grains; ++place) traffic.places[place] = place;
  return traffic;
}

/// Under Zipf's law the key of rank r comes in proportion to 1 / r.
inline Traffic round_traffic(const Scenario& scenario) {
  std::mt19937_64 random(7);  // NOLINT(*-msc32-c,*-msc51-cpp): every side gets the same.
  std::vector<double> shares(scenario.is_skewed ? scenario.grains : 0);
  double total = 0;
  for (std::size_t rank = 0; rank < shares.size(); ++rank)
    shares[rank] = total += 1 / static_cast<double>(rank + 1);
  Traffic traffic;
  for (std::uint32_t i = 0; i < scenario.messages / scenario.turns_each(); ++i) {
    std::uint64_t drawn = random();
    if (scenario.is_skewed) {
      const double share = static_cast<double>(drawn >> 11U) * 0x1p-53 * total;
      // The prime keeps the hot actors from being neighbours in memory.
      drawn = (std::lower_bound(shares.begin(), shares.end(), share) - shares.begin()) *
              std::uint64_t{2654435761};
    }
    traffic.places.push_back(static_cast<std::uint32_t>(drawn % scenario.grains));
    traffic.values.push_back(static_cast<std::int32_t>(random() % 2000) - 500);
  }
  return traffic;
}

}  // namespace bench
