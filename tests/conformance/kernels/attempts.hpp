#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <span>

#include <kernway/kernel.hpp>
#include <kernway/kernel/attempt.hpp>

namespace attempts {

using kw::detail::attempt;
using kw::detail::Caught;

enum class Risk : std::uint8_t { member, buffer, view, division, assertion, at, walk, count };

struct State {
  std::array<int, 4> history{10, 11, 12, 13};
  std::array<int, 4> neighbours{20, 21, 22, 23};
};

inline int take(Risk risk, State& state, std::span<const int> table, std::int64_t operand) {
  switch (risk) {
    case Risk::member:
      return ++state.history[operand];
    case Risk::buffer:
      return table[operand];
    case Risk::view:
      return std::span(state.neighbours).first(2)[operand];
    case Risk::division:
      return 60 / static_cast<int>(operand);
    case Risk::assertion:
      assert(operand != 3);
      return 1;
    case Risk::at:
      return state.history.at(operand);
    default:
      for (std::int64_t place = 0, sum = 0;; ++place) {
        sum += state.neighbours[place];
        if (place == operand) return static_cast<int>(sum);
      }
  }
}

/// `trace` gets 1 ahead of the risk, the result after it, and 100 more after the attempt.
KW_KERNEL void one_risk(std::span<const Risk> risks, std::span<const std::int64_t> operands,
                        std::span<const int> table, std::span<int> trace, std::span<Caught> caught) {
  const std::size_t item = kw::global_id();
  State state;
  caught[item] = attempt([&] {
    trace[item] = 1;
    trace[item] = take(risks[item], state, table, operands[item]);
  });
  trace[item] += 100;
}

/// Adds up those of the table's elements from `item` on that exist, and counts the others in thousands.
KW_KERNEL void in_a_loop(std::span<const int> table, std::span<int> sums) {
  const std::size_t item = kw::global_id();
  int sum = 0;
  for (std::size_t step = 0; step < 5; ++step) {
    int element = 0;
    sum += attempt([&] { element = table[item + step]; }).site == 0 ? element : 1000;
  }
  sums[item] = sum;
}

KW_KERNEL void nested(std::span<const int> table, std::span<int> outcomes) {
  const std::size_t item = kw::global_id();
  const Caught outer = attempt([&] {
    const Caught inner = attempt([&] { outcomes[item] = table[2 * item]; });
    if (inner.site != 0) outcomes[item] = -table[item];
  });
  if (outer.site != 0) outcomes[item] = 1000;
}

KW_KERNEL void again_outside(std::span<const int> table, std::span<int> out) {
  const std::size_t item = kw::global_id();
  attempt([&] { out[item] = table[item]; });
  out[item] += table[item];
}

}  // namespace attempts
