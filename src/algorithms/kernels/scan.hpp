#pragma once

#include "algorithms/kernels/reduce.hpp"

namespace kw::library {

/// `before` is all that precedes the row.
template <class Operation, class T, class Row>
T exclusive_result(const Operation& operation, const T& initial, const Maybe<Row>& before,
                   const Maybe<Row>& row) {
  bool continues = before.is_present && row.is_present;
  if constexpr (Row::width == 2) continues = continues && !get<1>(row.value);
  return continues ? operation(initial, get<0>(before.value)) : initial;
}

/// `carries[c]` is the fold of the chunks up to and including c.
template <class Source, class Operation, class T>
void scan_chunks(const Source& source, const Operation& operation, bool is_exclusive, const T& initial,
                 std::size_t size, std::size_t length, std::span<const T> carries, std::span<T> output) {
  using Row = typename Source::Row;
  constexpr std::size_t depth = std::min<std::size_t>(rows_in_flight<Row>, 4);
  const Chunk chunk(size, length);
  Maybe<Row> carry{{}, group_id() != 0};
  if (carry.is_present) get<0>(carry.value) = carries[group_id() - 1];
  carry = filled(operation, carry);

  for (std::size_t step = 0, steps = chunk.steps_of(depth * chunk_lanes); step < steps; ++step) {
    const std::size_t first = chunk.first + step * depth * chunk_lanes;
    Maybe<Row> rows[depth];
    for_each_index<depth>(
        [&](auto k) { rows[k] = row_at(source, first + k * chunk_lanes + subgroup_lane(), size); });
    for_each_index<depth>([&](auto k) {
      const std::size_t start = first + k * chunk_lanes;
      Maybe<Row> local = scan_lanes<false>(operation, rows[k]);
      const Maybe<Row> total{row_of_lane(local.value, chunk_lanes - 1), start + chunk_lanes - 1 < size};
      if (is_exclusive) {
        local.value = row_of_lane(local.value, (subgroup_lane() - 1) % chunk_lanes);
        local.is_present = local.is_present && subgroup_lane() != 0;
      }
      const Maybe<Row> prefix = join(operation, carry, local);
      const T result =
          is_exclusive ? exclusive_result(operation, initial, prefix, rows[k]) : get<0>(prefix.value);
      if (rows[k].is_present) output[start + subgroup_lane()] = result;
      carry = join(operation, carry, total);
    });
  }
}

}  // namespace kw::library
