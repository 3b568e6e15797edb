#pragma once

#include <cstdio>

#include <kernway/kernel.hpp>

KW_KERNEL void add(int amount, std::span<int> values) { values[kw::global_id()] += amount; }

KW_KERNEL void twice(std::span<const int> from, std::span<int> to) {
  to[kw::global_id()] = 2 * from[kw::global_id()];
}

/// Each run leaves the next index behind, so a sequence of runs fails at a known one.
KW_KERNEL void walk(std::span<int> cursor, std::span<int> trail) {
  const int place = cursor[0]++;
  trail[place % 5] = place;
}

KW_KERNEL void number(std::span<int> places) {
  const std::size_t place =
      (kw::global_id(2) * kw::global_size(1) + kw::global_id(1)) * kw::global_size(0) + kw::global_id(0);
  places[place] += static_cast<int>(place);
}

/// Reverses each group's values through the far end of `words` of shared memory.
KW_KERNEL void mirror(std::size_t words, std::span<int> values) {
  const std::span<int> room = kw::dynamic_shared<int>();
  room[words - 1 - kw::local_id()] = values[kw::global_id()];
  kw::barrier();
  values[kw::global_id()] = room[words - kw::group_size() + kw::local_id()];
}

/// Before sm_80 these take other code.
KW_KERNEL void sum_odd_ones(std::span<int> values) {
  int& own = values[kw::global_id()];
  if (own % 2 != 0) own = kw::subgroup_sum(own);
  own = static_cast<int>(kw::bfloat16(kw::subgroup_scan(own)));
}

KW_KERNEL void say(int word) { printf("%d\n", word + static_cast<int>(kw::global_id())); }

struct Table {
  int entries[3000];
};

KW_KERNEL void look_up(Table table, std::span<int> values) {
  values[kw::global_id()] += table.entries[kw::global_id() * 1000 + 999];
}
