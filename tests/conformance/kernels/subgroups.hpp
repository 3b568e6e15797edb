#pragma once

#include <bit>
#include <cassert>

#include <kernway/kernel.hpp>

namespace subgroups {

inline std::size_t item() {
  return kw::global_id(0) + kw::global_size(0) * (kw::global_id(1) + kw::global_size(1) * kw::global_id(2));
}

KW_KERNEL void count_thirds(std::span<int> out) {
  const std::size_t i = kw::global_id();
  out[i] = 100 * kw::subgroup_sum(i % 3 == 0);
  out[i] += kw::subgroup_scan(i % 3 == 0);
}

KW_KERNEL void sum_of_ids(std::span<int> total) {
  const int sum = kw::subgroup_sum(static_cast<int>(kw::global_id()));
  if (kw::subgroup_lane() == 0) kw::atomic_add(total[0], sum);
}

/// Items whose key is below `least` return first.
template <class T>
KW_KERNEL void each_operation(std::span<const T> in, std::span<const int> keys, int least, std::span<T> out) {
  const std::size_t i = item();
  if (keys[i] < least) return;
  out[5 * i] = kw::subgroup_sum(in[i]);
  out[5 * i + 1] = kw::subgroup_scan(in[i]);
  out[5 * i + 2] = kw::subgroup_min(in[i]);
  out[5 * i + 3] = kw::subgroup_max(in[i]);
  out[5 * i + 4] = kw::subgroup_shuffle(in[i], keys[i] % 40);
}

template void each_operation(std::span<const signed char>, std::span<const int>, int, std::span<signed char>);
template void each_operation(std::span<const long>, std::span<const int>, int, std::span<long>);
template void each_operation(std::span<const float>, std::span<const int>, int, std::span<float>);
template void each_operation(std::span<const double>, std::span<const int>, int, std::span<double>);

struct Odd {
  short low;
  std::uint8_t rest[4];
};

KW_KERNEL void votes_and_shuffles(std::span<const int> in, std::span<unsigned> out) {
  const std::size_t i = item();
  const std::size_t lane = kw::subgroup_lane();
  const int x = in[i];
  out[4 * i] = kw::subgroup_ballot(x > 0);
  const bool any = kw::subgroup_any(x > 95);
  const bool all = kw::subgroup_all(x > -96);
  out[4 * i + 1] = lane + 100 * kw::subgroup_size() + 10000 * (any + 2 * all) + 100000 * kw::local_id(1);
  int folded = x;
  for (std::size_t reach = kw::subgroup_size() / 2; reach != 0; reach /= 2)
    folded += kw::subgroup_shuffle(folded, lane ^ reach);
  out[4 * i + 2] = folded;
  const Odd odd =
      kw::subgroup_shuffle(Odd{static_cast<short>(x), {1, 2, 3, static_cast<std::uint8_t>(i)}}, 3);
  out[4 * i + 3] = 1000 * odd.low + odd.rest[3];
}

KW_KERNEL void in_branches(std::span<const int> in, std::span<unsigned> out) {
  const std::size_t i = item();
  const int x = in[i];
  unsigned result = 0;
  if (x > 0) {
    result = kw::subgroup_ballot(true);
    if (x % 3 == 0) return;
    if (x % 2 == 0) result += kw::subgroup_scan(x);
  } else {
    // The same call as in the other arm, but for other items.
    result = kw::subgroup_ballot(true);
  }
  out[4 * i] = result;
  out[4 * i + 1] = kw::subgroup_ballot(true);
}

KW_KERNEL void in_uneven_loops(std::span<const int> in, std::span<unsigned> out) {
  const std::size_t i = item();
  const int x = in[i];
  unsigned result = 0;
  for (int pass = 0; pass < (x & 7); ++pass) {
    if (pass == 5 && x > 50) return;
    // The check on this index invites a second copy of the loop, which items would choose one by one.
    result = 31 * result + kw::subgroup_sum(in[i / (pass + 1)]);
    if (result % 5 == 0) break;
  }
  out[4 * i] = result;
  out[4 * i + 1] = kw::subgroup_ballot(true);
}

KW_KERNEL void around_barriers(std::span<const int> in, std::span<unsigned> out) {
  KW_SHARED int sums[1024 / kw::subgroup_size()];
  const std::size_t i = item();
  const std::size_t member =
      kw::local_id(0) + kw::group_size(0) * (kw::local_id(1) + kw::group_size(1) * kw::local_id(2));
  if (member < std::size(sums)) sums[member] = 0;
  kw::barrier();
  if (in[i] > -50) {
    const int sum = kw::subgroup_sum(in[i]);
    const unsigned present = kw::subgroup_ballot(true);
    if (std::countr_zero(present) == static_cast<int>(kw::subgroup_lane()))
      sums[member / kw::subgroup_size()] = sum;
  }
  kw::barrier();
  out[4 * i] = sums[0];
  // Those that wait here are absent for the rest.
  if (in[i] % 4 == 0) kw::barrier();
  out[4 * i + 1] = kw::subgroup_ballot(true);
}

/// The host cannot tell these passes apart.
KW_KERNEL void skipped_in_a_loop(std::span<const int> in, std::span<unsigned> out) {
  const std::size_t i = kw::global_id();
  for (int pass = 0; pass < 4; ++pass) {
    if ((in[i] >> pass & 1) == 0) continue;
    out[4 * i + pass] = kw::subgroup_ballot(true);
  }
}

KW_KERNEL void fails_in_a_branch(std::span<const int> in) {
  if (in[item()] >= 0) {
    assert(in[item()] == 0);
    kw::subgroup_any(true);
  }
  kw::subgroup_any(true);
}

}  // namespace subgroups
