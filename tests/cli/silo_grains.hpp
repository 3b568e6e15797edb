#pragma once

#include <cstdint>

#include <kernway/grain.hpp>

#ifndef FACTOR
#define FACTOR 1
#endif

struct Add {
  std::int64_t amount;
};
/// Makes the next grain add the amount.
struct Pass {
  std::int64_t amount;
};
struct Spin {
  std::uint64_t rounds;
};

struct Counter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<Add, Pass, Spin>;

  std::int64_t total = 0;

  std::int64_t on(const Add& add) { return total += add.amount * FACTOR; }
  static void on(const Pass& pass, kw::Turn<Counter>& turn) {
    turn.send<Counter>(turn.key() + 1, Add{pass.amount});
  }
  void on(const Spin& spin) {
    auto mixed = static_cast<std::uint64_t>(total);
    for (std::uint64_t i = 0; i < spin.rounds; ++i) mixed = mixed * mixed + i;
    total = static_cast<std::int64_t>(mixed);
  }
};

template <class Number>
struct Last {
  static constexpr std::string_view grain_name = "last";
  using Messages = kw::Messages<Add>;

  Number amount = 0;

  void on(const Add& add) { amount = static_cast<Number>(add.amount); }
};
