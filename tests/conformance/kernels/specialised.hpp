// Kernels whose checks a back end can prove ahead, or whose accesses it can merge, for most launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <kernway/kernel.hpp>

namespace specialised {

using Input = std::span<const int>;
using Output = std::span<int>;

/// The odd item reads past the end.
KW_KERNEL void transpose(Input places, Input in, Output out, std::size_t odd_x, std::size_t odd_y) {
  const std::size_t x = kw::global_id(0);
  const std::size_t y = kw::global_id(1);
  const std::size_t own = y * kw::global_size(0) + x;
  const std::size_t detour = x == odd_x && y == odd_y ? in.size() : 0;
  out[x * kw::global_size(1) + y] = 3 * in[places[own]] + in[own + detour];
}

KW_KERNEL void wrap(Input in, Output out, std::uint32_t start, std::uint32_t stride, bool is_signed) {
  const auto i = static_cast<std::uint32_t>(kw::global_id());
  const std::uint32_t index = start + 2 * i * stride;
  if (is_signed) {
    out[i] = in[static_cast<int>(index)];
  } else {
    out[i] = in[index];
  }
}

KW_KERNEL void look_back(Input in, Output out, std::uint32_t first, std::uint32_t distance) {
  const auto i = static_cast<std::uint32_t>(kw::global_id());
  if (i >= first) out[i] = in[i - distance];
}

KW_KERNEL void windows(Input in, Output out, int first, int last, int step, unsigned depth) {
  const int i = static_cast<int>(kw::global_id());
  int sum = 0;
  for (int k = i + first; k < i + last; k += step) sum += in[k - first];
  for (unsigned k = depth; k > 0; --k) sum += 3 * in[i + k - 1];
  out[i] = sum;
}

KW_KERNEL void subspans(Input in, Output out, std::size_t count, std::size_t place) {
  const Input part = in.subspan(kw::global_id(), count);
  int sum = 1000 * static_cast<int>(part.size());
  for (const int value : part) sum += value;
  out[kw::global_id()] = sum + part[place];
}

inline constexpr std::size_t record_size = 8;

/// Two neighbouring stores alternate with two neighbouring loads.
KW_KERNEL void alternate(Output written, Input read) {
  const std::size_t record = record_size * kw::global_id();
  written[record + 1] = 1000;
  const int first = read[record];
  written[record + 2] = 2000;
  const int second = read[record + 1];
  written[record + 6] = 3 * first + second;
}

KW_KERNEL void add_then_look(Output counts, Output watched, std::size_t place, Output seen) {
  kw::atomic_add(counts[2], 1);
  seen[kw::global_id()] = kw::atomic_load(watched[place]) > 0 ? 1 : 0;
}

KW_KERNEL void accumulate(std::span<const float> operands, std::span<float> sums, std::span<float> least,
                          std::span<float> greatest) {
  const std::size_t bin = kw::global_id() % operands.size();
  kw::atomic_add(sums[bin], operands[bin]);
  kw::atomic_min(least[bin], operands[bin]);
  kw::atomic_max(greatest[bin], operands[bin]);
}

/// The items of a subgroup return from their walks at different steps.
KW_KERNEL void walk_together(Input in, Output out) {
  const std::size_t record = record_size * kw::global_id();
  const std::size_t last = kw::global_id() % record_size;
  for (std::size_t field = 0;; ++field) {
    if (field > last) return;
    out[record + field] = kw::subgroup_sum(in[record + field]);
  }
}

/// Loops of `count` steps or so, which a back end may cut into strips. Some items leave early.
KW_KERNEL void count_far(Input in, Output out, int first, int count) {
  const std::size_t item = kw::global_id();
  auto x = static_cast<std::uint32_t>(in[item]);
  const int end = first + count;
  for (int i = first; i < end; ++i) x = 3 * x + static_cast<std::uint32_t>(i);
  for (int i = end; i > first; --i) x = 5 * x + static_cast<std::uint32_t>(i);
  for (int i = count; i >= 0; i -= 3) x = 7 * x + static_cast<std::uint32_t>(i);
  for (int i = 0; i < count; ++i) {
    x = 9 * x + static_cast<std::uint32_t>(i);
    if (static_cast<std::size_t>(i) == 211 * item) break;
  }
  for (int i = 0; i < count; ++i) x = 11 * x + static_cast<std::uint32_t>(in[item + 64 * (i % 2)]);
  for (int i = 0; i < count; ++i) x = 13 * x + static_cast<std::uint32_t>(in[8 * item + i]);
  out[item] = static_cast<int>(x);
}

}  // namespace specialised
