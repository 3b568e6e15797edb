#pragma once

#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

#include "states.hpp"

namespace bench {

struct Probe {
  std::int32_t value;
};

struct Counter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<std::int32_t, Probe>;

  Tally state;

  void on(const std::int32_t& value) { state.take(value); }
  std::uint64_t on(const Probe& probe) {
    state.take(probe.value);
    return state.checksum;
  }
};

struct Twin {
  static constexpr std::string_view grain_name = "twin";
  using Messages = kw::Messages<std::int32_t>;

  History state;

  void on(const std::int32_t& value) { state.take(value); }
};

struct Runner {
  static constexpr std::string_view grain_name = "runner";
  using Messages = kw::Messages<Baton>;

  Tally state;

  void on(const Baton& baton, kw::Turn<Runner>& turn) {
    state.take_in_any_order(baton.value);
    if (baton.hops == 0) return;
    const Baton next = baton.next();
    turn.send<Runner>(key_at(next.place), next);
  }
};

}  // namespace bench
