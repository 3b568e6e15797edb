#pragma once

#include "algorithms/kernels/chunks.hpp"

namespace kw::library {

template <class Operation>
concept HasNeutral = requires { Operation::neutral(); };

/// Puts the neutral value, if there is one, in place of an absent row. The tests for presence then fold away.
template <class Operation, class Row>
Maybe<Row> filled(const Operation& /*operation*/, const Maybe<Row>& row) {
  if constexpr (HasNeutral<Operation>) {
    Row neutral{};
    get<0>(neutral) = Operation::neutral();
    return {row.is_present ? row.value : neutral, true};
  }
  return row;
}

/// A user's operation sees only values that are present, so it needs no identity. A second column is true
/// where a segment starts.
template <class Operation, class Row>
Maybe<Row> join(const Operation& operation, Maybe<Row> left, Maybe<Row> right) {
  left = filled(operation, left);
  right = filled(operation, right);
  Maybe<Row> joined{right.is_present ? right.value : left.value, left.is_present || right.is_present};
  bool combines = left.is_present && right.is_present;
  if constexpr (Row::width == 2) {
    combines = combines && !get<1>(right.value);
    get<1>(joined.value) = get<1>(joined.value) || (left.is_present && get<1>(left.value));
  }
  if (combines) get<0>(joined.value) = operation(get<0>(left.value), get<0>(right.value));
  return joined;
}

/// Column by column, since packing them costs more than it saves.
template <class Row>
Row row_of_lane(Row row, std::uint32_t lane) {
  get<0>(row) = subgroup_shuffle(get<0>(row), lane);
  if constexpr (Row::width == 2) get<1>(row) = (subgroup_ballot(get<1>(row)) & 1U << lane) != 0;
  return row;
}

/// Joins the lanes up to each: at each level, the upper half of a block takes in the total of its lower half.
/// Unless `has_gaps`, no lane is present after one that is absent, and what absent lanes get is of no use.
template <bool has_gaps, class Operation, class Row>
Maybe<Row> scan_lanes(const Operation& operation, Maybe<Row> own) {
  own = filled(operation, own);
  for_each_index<5>([&](auto level) {
    constexpr std::uint32_t half = 1U << level;
    const auto own_lane = static_cast<std::uint32_t>(subgroup_lane());
    const std::uint32_t lane = (own_lane & ~(2 * half - 1)) + half - 1;
    Maybe<Row> lower{row_of_lane(own.value, lane), own.is_present};
    if constexpr (has_gaps && !HasNeutral<Operation>)
      lower.is_present = (subgroup_ballot(own.is_present) & 1U << lane) != 0;
    lower.is_present = lower.is_present && (own_lane & half) != 0;
    own = join(operation, lower, own);
  });
  return own;
}

template <class Operation, class Row>
Maybe<Row> fold_lanes(const Operation& operation, const Maybe<Row>& own) {
  const Row total = row_of_lane(scan_lanes<true>(operation, own).value, chunk_lanes - 1);
  return {total, HasNeutral<Operation> || subgroup_any(own.is_present)};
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

/// What fold_chunks leaves of filtered rows.
template <class T>
struct CountedTotals {
  using Row = library::Row<T>;
  static constexpr bool is_filtered = true;

  std::span<const T> totals;
  std::span<const std::uint64_t> counts;

  bool read(std::size_t index, Row& row) const {
    get<0>(row) = totals[index];
    return counts[index] != 0;
  }
};

/// How many of the input's rows a row stands for.
template <class Source>
std::uint32_t weight_of(const Source& /*source*/, std::size_t /*index*/) {
  return 1;
}
template <class T>
std::uint64_t weight_of(const CountedTotals<T>& source, std::size_t index) {
  return source.counts[index];
}

/// Folds each chunk, and counts its rows if they are filtered. If the operation commutes, each lane keeps a
/// total of its own, and the lanes meet only at the end.
template <class Source, class Operation, class Totals>
void fold_chunks(const Source& source, const Operation& operation, std::size_t size, std::size_t length,
                 const Totals& totals, std::span<std::uint64_t> counts) {
  using Row = typename Source::Row;
  constexpr bool commutes = HasNeutral<Operation> && Row::width == 1;
  // Vectors load bytes quickly only if they are at most four apart.
  constexpr std::size_t depth =
      Row::width == 1 ? rows_in_flight<Row> : std::min<std::size_t>(rows_in_flight<Row>, 4);
  const Chunk chunk(size, length);
  Maybe<Row> total = filled(operation, Maybe<Row>{});
  decltype(weight_of(source, 0)) count = 0;
  for (std::size_t step = 0, steps = chunk.steps_of(depth * chunk_lanes); step < steps; ++step) {
    const std::size_t first = chunk.first + step * depth * chunk_lanes;
    Maybe<Row> part = fold_tree<depth>(operation, [&](std::size_t k) {
      const std::size_t offset = commutes ? k * chunk_lanes + subgroup_lane() : subgroup_lane() * depth + k;
      const Maybe<Row> row = row_at(source, first + offset, size);
      if (row.is_present) count += weight_of(source, first + offset);
      return row;
    });
    if constexpr (!commutes) part = fold_lanes(operation, part);
    total = join(operation, total, part);
  }
  if constexpr (commutes) total = fold_lanes(operation, total);
  if constexpr (Source::is_filtered) count = subgroup_sum(count);
  if (subgroup_lane() == 0) {
    totals.write(group_id(), total.value);
    if constexpr (Source::is_filtered) counts[group_id()] = count;
  }
}

template <class T, class... Rest>
void fold_totals(std::span<const T> totals, std::span<const std::uint64_t> counts, const Rest&... rest) {
  fold_chunks(CountedTotals<T>{totals, counts}, rest...);
}

/// Gives zero in place of a row that a filter drops. It widens afterwards, since narrow values are quicker to
/// choose.
template <class Source, class Total>
struct OrZero {
  using Row = library::Row<Total>;
  static constexpr bool is_filtered = false;

  Source source;

  bool read(std::size_t index, Row& row) const {
    typename Source::Row given{};
    if (!source.read(index, given)) given = {};
    get<0>(row) = static_cast<Total>(get<0>(given));
    return true;
  }
};

template <class Source, class Plus, class... Rest>
void sum_chunks(const Source& source, const Plus& plus, const Rest&... rest) {
  fold_chunks(OrZero<Source, typename Plus::Result>{source}, plus, rest..., {});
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
    if (row.is_present && reaches && found == size) found = index;
  }
  found = subgroup_min(found);
  if (subgroup_lane() == 0) position[0] = found;
}

}  // namespace kw::library
