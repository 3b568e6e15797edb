// The product takes a step for each entry and for the end of each row. Each item takes an equal share of the
// steps, wherever the rows end. What it has summed of a row that it does not finish is its carry.
#pragma once

#include "algorithms/kernels/rows.hpp"
#include "algorithms/kernels/walkers.hpp"

namespace kw::library {

/// An atomic store would make a bridge bring every output of the launch to the host.
inline void raise_flag(std::span<std::uint32_t> flag) { atomic_or(flag[0], 1U); }

/// An item for each offset.
template <class Offset>
void check_offsets(std::span<const Offset> offsets, std::size_t entries,
                   std::span<std::uint32_t> is_malformed) {
  const std::size_t i = global_id();
  const auto offset = static_cast<std::uint64_t>(offsets[i]);
  const bool fits_next =
      i + 1 < offsets.size() ? offset <= static_cast<std::uint64_t>(offsets[i + 1]) : offset == entries;
  if (!fits_next || (i == 0 && offset != 0)) raise_flag(is_malformed);
}

template <class IsAlone, class Offset, class Index, class T>
void multiply_shares(IsAlone is_alone, std::span<const Offset> offsets, std::span<const Index> columns,
                     std::span<const T> values, std::span<const T> input, std::size_t share,
                     std::span<T> output, std::span<std::uint64_t> carried_rows, std::span<T> carries,
                     std::span<std::uint32_t> is_malformed) {
  const std::size_t item = walker_id(is_alone);
  const std::size_t first_step = item * share;
  const std::size_t end_step = std::min(first_step + share, output.size() + values.size());
  const auto end_of = [&](std::size_t row) { return static_cast<std::size_t>(offsets[row + 1]); };

  std::size_t row = 0;
  for (std::size_t limit = output.size(); row < limit;) {
    const std::size_t middle = (row + limit) / 2;
    const bool ends_earlier = end_of(middle) + middle < first_step;
    row = ends_earlier ? middle + 1 : row;
    limit = ends_earlier ? limit : middle;
  }

  T sum = 0;
  for (std::size_t entry = first_step - row; row < output.size(); ++row) {
    const std::size_t end = std::min(end_of(row), end_step - row);
    for (; entry < end; ++entry) {
      const auto column = static_cast<std::size_t>(columns[entry]);
      if (column >= input.size()) return raise_flag(is_malformed);
      sum += values[entry] * input[column];
    }
    if (end + row == end_step) break;
    output[row] = sum;
    sum = 0;
  }
  carried_rows[item] = row;
  carries[item] = sum;
}

/// An item adds `share` carries to their rows. Where the next item has more of a row, the sum is carried
/// again, so a row has one writer. The last carry is of the row after the last.
template <class T>
void add_carries(std::span<const std::uint64_t> rows, std::span<const T> carries, std::size_t share,
                 std::span<T> output, std::span<std::uint64_t> next_rows, std::span<T> next_carries) {
  const std::size_t first = global_id() * share;
  const std::size_t end = std::min(first + share, rows.size());
  T sum = 0;
  for (std::size_t i = first; i < end; ++i) {
    sum += carries[i];
    if (i + 1 == rows.size() || rows[i + 1] == rows[i]) continue;
    output[rows[i]] += sum;
    sum = 0;
  }
  next_rows[global_id()] = rows[end - 1];
  next_carries[global_id()] = sum;
}

}  // namespace kw::library
