#pragma once

#include "algorithms/kernels/chunks.hpp"

namespace kw::library {

/// The operation sees only values that are present, so it needs no identity. A second column is true where a
/// segment starts.
template <class Operation, class Row>
Maybe<Row> join(const Operation& operation, const Maybe<Row>& left, const Maybe<Row>& right) {
  Maybe<Row> joined{right.is_present ? right.value : left.value, bool(left.is_present | right.is_present)};
  bool combines = left.is_present & right.is_present;
  if constexpr (Row::width == 2) {
    combines &= !(right.is_present & get<1>(right.value));
    get<1>(joined.value) |= left.is_present & get<1>(left.value);
  }
  if (combines) get<0>(joined.value) = operation(get<0>(left.value), get<0>(right.value));
  return joined;
}

/// Joins the lanes up to each. Unless `has_gaps`, no lane is present after one that is absent, and absent
/// lanes stay so.
template <bool has_gaps, class Operation, class Row>
Maybe<Row> scan_lanes(const Operation& operation, Maybe<Row> own) {
  for_each_index<5>([&](auto level) {
    constexpr std::size_t distance = std::size_t{1} << level;
    const std::size_t lane = (subgroup_lane() - distance) % chunk_lanes;
    Maybe<Row> lower{subgroup_shuffle(own.value, lane), own.is_present};
    if constexpr (has_gaps) lower.is_present = subgroup_shuffle(own.is_present, lane);
    lower.is_present &= subgroup_lane() >= distance;
    own = join(operation, lower, own);
  });
  return own;
}

template <class Operation, class Row>
Maybe<Row> fold_lanes(const Operation& operation, const Maybe<Row>& own) {
  return subgroup_shuffle(scan_lanes<true>(operation, own), chunk_lanes - 1);
}

template <std::size_t count, class Operation, class Take>
auto fold_tree(const Operation& operation, const Take& take, std::size_t first = 0) {
  if constexpr (count == 1) {
    return take(first);
  } else {
    const auto left = fold_tree<count / 2>(operation, take, first);
    return join(operation, left, fold_tree<count / 2>(operation, take, first + count / 2));
  }
}

/// Folds each chunk, and counts its rows if they are filtered. If the operation commutes, each lane keeps a
/// total of its own, and the lanes meet only at the end.
template <class Source, class Operation, class Commutes, class Totals>
void fold_chunks(const Source& source, const Operation& operation, Commutes /*commutes*/, std::size_t size,
                 std::size_t length, const Totals& totals, std::span<std::uint64_t> counts) {
  using Row = typename Source::Row;
  constexpr std::size_t depth = rows_in_flight<Row>;
  const Chunk chunk(size, length);
  Maybe<Row> total{};
  std::uint32_t count = 0;
  for (std::size_t step = 0, steps = chunk.steps_of(depth * chunk_lanes); step < steps; ++step) {
    const std::size_t first = chunk.first + step * depth * chunk_lanes;
    Maybe<Row> part = fold_tree<depth>(operation, [&](std::size_t k) {
      const std::size_t offset =
          Commutes::value ? k * chunk_lanes + subgroup_lane() : subgroup_lane() * depth + k;
      const Maybe<Row> row = row_at(source, first + offset, size);
      count += row.is_present;
      return row;
    });
    if constexpr (!Commutes::value) part = fold_lanes(operation, part);
    total = join(operation, total, part);
  }
  if constexpr (Commutes::value) total = fold_lanes(operation, total);
  if constexpr (Source::is_filtered) count = subgroup_sum(count);
  if (subgroup_lane() != 0) return;
  totals.write(group_id(), total.value);
  if constexpr (Source::is_filtered) counts[group_id()] = count;
}

/// One group finds the first row that is at least the bound, or at most if `is_upper`. If there is none, the
/// position is the size.
template <class Source, class T>
void find_reaching(const Source& source, T bound, bool is_upper, std::size_t size,
                   std::span<std::uint64_t> position) {
  std::uint64_t found = size;
  for (std::size_t step = 0, steps = Chunk(size, size).steps_of(chunk_lanes); step < steps; ++step) {
    const std::size_t index = step * chunk_lanes + subgroup_lane();
    const auto row = row_at(source, index, size);
    const bool reaches = is_upper ? get<0>(row.value) <= bound : get<0>(row.value) >= bound;
    if (row.is_present & reaches & (found == size)) found = index;
  }
  found = subgroup_min(found);
  if (subgroup_lane() == 0) position[0] = found;
}

}  // namespace kw::library
