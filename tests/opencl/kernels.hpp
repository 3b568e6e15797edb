// Few kernels, since PoCL compiles each anew for every group size.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <span>

#include <kernway/kernel.hpp>

KW_KERNEL void add(int amount, std::span<int> data) { data[kw::global_id()] += amount; }

KW_KERNEL void say(int times) {
  for (int time = 0; time < times; ++time) std::printf("%d\n", time);
}

struct Weights {
  std::array<int, 1000> values;
};

KW_KERNEL void weigh(Weights weights, std::span<int> data) {
  data[kw::global_id()] += weights.values[kw::global_id()];
}

// 512 KiB an item, the most that the language allows.
inline int sum_through_scratch(int step) {
  constexpr int length = 131072;
  int scratch[length];
  for (int i = 0; i < length; ++i) scratch[i] = i;
  int sum = 0;
  for (int i = 0; i < 4; ++i) sum += scratch[(i * step) % length];
  return sum;
}

KW_KERNEL void hoard(std::span<int> data) {
  data[kw::global_id()] = sum_through_scratch(data[kw::global_id()]);
}

KW_KERNEL void hoard_in_groups(std::span<int> data) {
  data[kw::global_id()] = sum_through_scratch(data[kw::global_id()]) + static_cast<int>(kw::local_id());
}

// The other groups have nothing to do, so billions of items take little time.
KW_KERNEL void mark_every(std::uint64_t groups, std::span<std::uint64_t> marks) {
  if ((kw::group_id() & (groups - 1)) != 0) return;
  if (kw::local_id() == 0) marks[kw::group_id() / groups] = kw::global_id();
}

KW_KERNEL void use_last_shared_byte(std::span<int> data) {
  const std::span<char> shared = kw::dynamic_shared<char>();
  shared[shared.size() - 1] = static_cast<char>(data[0]);
  data[0] = shared[shared.size() - static_cast<std::size_t>(data[1])] + 1;
}

KW_KERNEL void reverse_groups(std::span<int> data) {
  KW_SHARED int tile[4];
  tile[kw::local_id()] = data[kw::global_id()];
  kw::barrier();
  data[kw::global_id()] = tile[3 - kw::local_id()];
}

KW_KERNEL void halve_double(std::span<double> data) { data[kw::global_id()] *= 0.5; }

KW_KERNEL void count_wide(std::span<std::uint64_t> count) { kw::atomic_add(count[0], std::uint64_t{1}); }

KW_KERNEL void invert(std::span<float> data) { data[kw::global_id()] = 1 / data[kw::global_id()]; }

KW_KERNEL void share_much(std::span<int> data) {
  KW_SHARED int tile[200000];
  tile[data[0]] = 1;
  kw::barrier();
  data[0] = tile[data[1]];
}

KW_KERNEL void add_four(std::span<int> a, std::span<int> b, std::span<int> c, std::span<int> d) {
  a[0] += b[0] + c[0] + d[0];
}
