// Folds runs of equal keys in sorted rows. A group's totals are its folded values and, last, its count, so
// totals of all zeros are empty.
#pragma once

#include "algorithms/kernels/walkers.hpp"
#include "query/kernels/key_rows.hpp"

namespace kw::library {

template <class Keys>
bool starts_run(const Keys& keys, std::uint64_t index) {
  return index == 0 || !keys_equal(row_at(keys, index - 1), row_at(keys, index));
}

template <class Totals>
bool is_empty(const Totals& totals) {
  return get<Totals::width - 1>(totals) == 0;
}

template <class Totals, class Operations>
void fold_into(Totals& totals, const Totals& more, const Operations& operations) {
  const bool is_first = is_empty(totals);
  for_each_index<Totals::width>([&](auto column) {
    auto& total = get<column>(totals);
    total = is_first ? get<column>(more) : get<column>(operations)(total, get<column>(more));
  });
}

/// Values that bring no count stand for one row.
template <class Totals, class Values>
Totals totals_of(const Values& values) {
  Totals totals;
  get<Totals::width - 1>(totals) = 1;
  for_each_index<Values::width>([&](auto column) { get<column>(totals) = get<column>(values); });
  return totals;
}

template <class IsAlone, class Keys>
void count_runs(IsAlone is_alone, std::uint64_t length, std::uint64_t size, const Keys& keys,
                std::span<std::uint64_t> counts) {
  const std::uint64_t walker = walker_id(is_alone);
  const std::uint64_t end = std::min((walker + 1) * length, size);
  std::uint64_t count = 0;
  for (std::uint64_t index = walker * length; index < end; ++index) count += starts_run(keys, index) ? 1 : 0;
  counts[walker] = count;
}

/// Writes the groups that start in the stretch. Its rows before the first of those become its carry.
template <class IsAlone, class Keys, class Values, class Operations, class GroupKeys, class GroupTotals>
void fold_runs(IsAlone is_alone, std::uint64_t length, std::uint64_t size, const Keys& keys,
               const Values& values, const Operations& operations,
               std::span<const std::uint64_t> groups_before, const GroupKeys& group_keys,
               const GroupTotals& group_totals, const GroupTotals& carries) {
  using Totals = typename GroupTotals::Row;
  const std::uint64_t walker = walker_id(is_alone);
  const std::uint64_t end = std::min((walker + 1) * length, size);
  std::uint64_t index = walker * length;
  const auto fold_rest_of_run = [&](Totals totals) {
    for (; index < end && !starts_run(keys, index); ++index)
      fold_into(totals, totals_of<Totals>(row_at(values, index)), operations);
    return totals;
  };
  carries.write(walker, fold_rest_of_run(Totals{}));
  for (std::uint64_t group = groups_before[walker]; index < end; ++group) {
    group_keys.write(group, canonical_keys(row_at(keys, index)));
    group_totals.write(group, fold_rest_of_run(totals_of<Totals>(row_at(values, index++))));
  }
}

/// One level of a tree over the carries. An item takes `fan_in` of them, `stride` apart. Those of the same
/// group as its first stay there for the next level. No other item of this level adds to any later group.
template <class Operations, class GroupTotals>
void fold_carries(std::uint64_t stride, std::uint64_t fan_in, std::uint64_t size,
                  const Operations& operations, std::span<const std::uint64_t> groups_before,
                  const GroupTotals& group_totals, const GroupTotals& carries) {
  const std::uint64_t first = global_id() * stride * fan_in;
  const std::uint64_t end = std::min(first + stride * fan_in, size);
  for (std::uint64_t index = first + stride; index < end; index += stride) {
    const auto carry = row_at(carries, index);
    if (is_empty(carry)) continue;
    const auto add_to = [&](const GroupTotals& columns, std::uint64_t place) {
      auto totals = row_at(columns, place);
      fold_into(totals, carry, operations);
      columns.write(place, totals);
    };
    if (groups_before[index] == groups_before[first]) {
      add_to(carries, first);
    } else {
      add_to(group_totals, groups_before[index] - 1);
    }
  }
}

}  // namespace kw::library
