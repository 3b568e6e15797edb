#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>

#include <kernway/kernel.hpp>

using Numbers = std::span<std::uint32_t>;
using ConstNumbers = std::span<const std::uint32_t>;

// For batchers. Those with offsets have an item for each request.
namespace served {

KW_KERNEL void square(Numbers values) {
  const std::size_t i = kw::global_id();
  values[i] *= values[i];
}

KW_KERNEL void look_up(ConstNumbers keys, std::span<const float> table, float scale, std::span<float> found) {
  const auto i = static_cast<int>(kw::global_id());
  if (static_cast<std::size_t>(i) >= keys.size()) return;
  assert(keys[i] != 13);
  found[i] = table[keys[i]] * scale;
}

KW_KERNEL void score(ConstNumbers features, ConstNumbers offsets, ConstNumbers weights, Numbers scores) {
  const std::size_t request = kw::global_id();
  std::uint32_t sum = 0;
  for (std::uint32_t k = offsets[request]; k < offsets[request + 1]; ++k) sum += weights[features[k]];
  scores[request] = sum;
}

/// A request's first element is an index into that request.
KW_KERNEL void pick(ConstNumbers values, std::span<const std::int64_t> offsets, Numbers picked) {
  const std::size_t request = kw::global_id();
  const ConstNumbers own = values.subspan(offsets[request], offsets[request + 1] - offsets[request]);
  std::uint32_t sum = 0;
  for (const std::uint32_t value : own) sum += value;
  picked[request] = own[own[0]] * 1000 + sum;
}

KW_KERNEL void pick_anywhere(ConstNumbers values, ConstNumbers offsets, Numbers picked) {
  const std::size_t request = kw::global_id();
  picked[request] = values[offsets[request] + values[offsets[request]]];
}

KW_KERNEL void sum_from_the_end(ConstNumbers values, std::span<const int> offsets, Numbers sums) {
  const std::size_t request = kw::global_id();
  std::uint32_t sum = 0;
  for (int k = offsets[request + 1] - 1; k >= offsets[request]; --k) sums[k] = sum += values[k];
}

KW_KERNEL void sum_steps(ConstNumbers values, ConstNumbers offsets, Numbers sums) {
  const std::size_t request = kw::global_id();
  const std::uint32_t end = offsets[request + 1];
  for (std::uint32_t k = offsets[request]; k + 1 < end; ++k) sums[request] += values[k + 1] - values[k];
}

/// `k - 1` wraps for the first request alone.
KW_KERNEL void sum_steps_back(ConstNumbers values, ConstNumbers offsets, Numbers sums) {
  const std::size_t request = kw::global_id();
  const std::uint32_t end = offsets[request + 1];
  for (std::uint32_t k = offsets[request]; k - 1 < end - 1; ++k) sums[request] += values[k];
}

/// An empty request would get its neighbour's.
KW_KERNEL void last(ConstNumbers values, ConstNumbers offsets, Numbers found) {
  found[kw::global_id()] = values[offsets[kw::global_id() + 1] - 1];
}

KW_KERNEL void clamped(ConstNumbers values, ConstNumbers offsets, Numbers found) {
  const std::uint32_t begin = offsets[kw::global_id()];
  const std::uint32_t count = offsets[kw::global_id() + 1] - begin;
  assert(count > 0);
  found[kw::global_id()] = values[begin + std::min(values[begin], count - 1)];
}

KW_KERNEL void one_too_many(ConstNumbers values, ConstNumbers offsets, Numbers sums) {
  const std::size_t request = kw::global_id();
  for (std::uint32_t k = offsets[request]; k <= offsets[request + 1]; ++k) sums[request] += values[k];
}

/// Its counter wraps when it is read as unsigned, so that the test passes for 0 to 3.
KW_KERNEL void first_four(ConstNumbers values, ConstNumbers offsets, Numbers sums) {
  const std::size_t request = kw::global_id();
  for (std::uint32_t j = 0xFFFF'FFF0; j != sums[request] % 4 + 40; ++j) {
    if (j < 4) sums[request] += values[offsets[request] + j];
  }
}

/// The remainder would show that the request has elements, but it is taken only if it has.
KW_KERNEL void first_again(ConstNumbers values, ConstNumbers offsets, Numbers sums) {
  const std::uint32_t begin = offsets[kw::global_id()];
  const std::uint32_t count = offsets[kw::global_id() + 1] - begin;
  for (std::uint32_t hash = 1;; hash = hash * 7 % count) {
    sums[kw::global_id()] += values[begin];
    if (count == 0 || hash <= 1) break;
  }
}

/// It never ends for an element that is 0.
KW_KERNEL void wait_for_nonzero(Numbers values) {
  while (kw::atomic_load(values[kw::global_id()]) == 0) {
  }
  values[kw::global_id()] += 1;
}

}  // namespace served

// For streams.
namespace streamed {

KW_KERNEL void number(std::uint64_t first, Numbers y) {
  y[kw::global_id()] = static_cast<std::uint32_t>(first + kw::global_id());
}

KW_KERNEL void add_sizes(Numbers y) {
  y[kw::global_id()] += static_cast<std::uint32_t>(y.size() * 7 + kw::global_size());
}

KW_KERNEL void add_position(Numbers y) {
  const std::size_t row = kw::global_id(2) * kw::global_size(1) + kw::global_id(1);
  std::uint32_t hash = 0;
  for (unsigned d = 0; d < 3; ++d) hash = hash * 101 + kw::global_id(d) * kw::global_size(d);
  y[row * kw::global_size(0) + kw::global_id(0)] += hash;
}

/// Its items take different numbers of steps.
KW_KERNEL void collatz(Numbers y) {
  std::uint32_t steps = 0;
  for (std::uint64_t n = kw::global_id() + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  y[kw::global_id()] = steps;
}

/// Vector code reads under the idle lanes, and past the last one's element.
KW_KERNEL void every_fourth(ConstNumbers x, Numbers y) {
  if (kw::global_id() % 5 == 3) y[kw::global_id()] = x[kw::global_id() * 4 + 3];
}

KW_KERNEL void look_back(ConstNumbers x, Numbers y) {
  const std::size_t i = kw::global_id();
  y[i] = x[i] * 3 + (i > 0 ? x[i - 1] : 0) + x[i / 2];
}

KW_KERNEL void take_address(Numbers y) {
  y[kw::global_id()] = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(y.data()));
}

KW_KERNEL void reverse_groups(Numbers y) {
  KW_SHARED std::uint32_t values[32];
  values[kw::local_id()] = y[kw::global_id()];
  kw::barrier();
  y[kw::global_id()] = values[31 - kw::local_id()] + kw::group_id() * kw::group_count();
}

KW_KERNEL void guarded(int count, Numbers y) {
  const auto i = static_cast<int>(kw::global_id());
  if (i < count) y[i] += 1;
}

KW_KERNEL void cycle(ConstNumbers table, Numbers y) { y[kw::global_id()] = table[kw::global_id() % 7]; }

KW_KERNEL void sum_windows(int step, int width, ConstNumbers x, Numbers y) {
  const auto i = static_cast<int>(kw::global_id());
  std::uint32_t sum = 0;
  for (int j = 0; j < width; ++j) sum = sum * 3 + x[i * step + j];
  y[i] = sum;
}

struct Window {
  int step;
  int width;
};

KW_KERNEL void fill_windows(Window window, Numbers y) {
  for (int j = 0; j < window.width; ++j) y[kw::global_id() * window.step + j] += j;
}

KW_KERNEL void add_left(int width, ConstNumbers x, Numbers y) {
  const auto column = static_cast<int>(kw::global_id(0));
  const auto row = static_cast<int>(kw::global_id(1));
  y[row * width + column] += x[row * width + (column > 0 ? column - 1 : 0)];
}

KW_KERNEL void sum_groups(ConstNumbers x, Numbers sums) {
  kw::atomic_add(sums[kw::group_id()], x[kw::global_id()] * static_cast<std::uint32_t>(kw::local_id()));
}

}  // namespace streamed
