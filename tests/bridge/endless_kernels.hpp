#pragma once

#include <cstdint>
#include <cstdio>

#include <kernway/kernel.hpp>

namespace endless {

/// It ends once `y[0]` is not 0.
KW_KERNEL void spin(std::span<std::uint32_t> y) {
  while (kw::atomic_load(y[0]) == 0) {
  }
  y[1] += 1;
}

KW_KERNEL void idle() {
  while (true) {
  }
}

enum Way : std::uint8_t {
  uniform,
  varying,
  counted,
  counted_down,
  nested,
  nested_and_fixed,
  never_past_the_limit,
  over_the_limit,
  in_one_item,
  way_count,
};

inline std::uint32_t stirred(std::uint32_t x) { return (x ^ (x >> 7U)) * 0x9E3779B1U + 1; }

/// Takes for ever, or years, if `huge` is 2^62.
KW_KERNEL void run_long(int way, std::int64_t huge, std::span<std::uint32_t> y) {
  const std::size_t item = kw::global_id();
  const auto most = static_cast<std::uint32_t>(huge - 1);
  std::uint32_t x = y[item];
  if (way == uniform) {
    for (std::uint32_t odd = 1; odd != 0; odd *= most - 2) x = stirred(x);
  } else if (way == varying) {
    while ((x | static_cast<std::uint32_t>(huge >> 62)) != 0) x = stirred(x);
  } else if (way == counted) {
    for (std::int64_t i = 0; i < huge; ++i) x = stirred(x);
  } else if (way == counted_down) {
    for (std::int64_t i = std::int64_t{1} << 62; i >= 0; i -= 3) x = stirred(x);
  } else if (way == nested) {
    const std::int64_t side = huge >> 52;
    for (std::int64_t i = 0; i < side; ++i)
      for (std::int64_t j = 0; j < side; ++j)
        for (std::int64_t k = 0; k < side; ++k)
          for (std::int64_t l = 0; l < side; ++l)
            for (std::int64_t m = 0; m < side; ++m) x = stirred(x);
  } else if (way == nested_and_fixed) {
    for (int i = 0; i < 999; ++i)
      for (int j = 0; j < 999; ++j)
        for (int k = 0; k < 999; ++k)
          for (int l = 0; l < 999; ++l)
            for (int m = 0; m < 999; ++m) x = stirred(x);
  } else if (way == never_past_the_limit) {
    for (std::uint32_t i = most - 9; i <= most; ++i) x = stirred(x);
  } else if (way == over_the_limit) {
    for (std::uint32_t i = ~0U - 9; i < ~0U; i += 2) x = stirred(x);
  } else if (way == in_one_item) {
    for (std::int64_t i = 0; i < (item == 37 ? huge : 1); ++i) x = stirred(x);
  }
  y[item] = x;
}

/// Only with `parts` do the items of a group take different ways.
template <bool parts>
void meet(std::int64_t rounds, std::span<std::uint32_t> y) {
  if (parts && y[kw::global_id()] == 1) return;
  for (std::int64_t round = 0; round < rounds; ++round) {
    y[kw::global_id()] += 2;
    kw::barrier();
  }
}

KW_KERNEL void meet_in_step(std::int64_t rounds, std::span<std::uint32_t> y) { meet<false>(rounds, y); }
KW_KERNEL void meet_apart(std::int64_t rounds, std::span<std::uint32_t> y) { meet<true>(rounds, y); }

/// It fails in item 0, but only after `steps`, and at once in every other.
KW_KERNEL void fail_late(std::int64_t steps, std::span<std::uint32_t> y) {
  std::uint32_t x = 0;
  for (std::int64_t i = 0; i < (kw::global_id() == 0 ? steps : 0); ++i) x = stirred(x);
  y[y.size()] = x;
}

KW_KERNEL void speak() { printf("."); }

KW_KERNEL void nothing() {}

}  // namespace endless
