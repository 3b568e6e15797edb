// Kernels in which each group is one subgroup, and walks one chunk of consecutive rows.
#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

inline constexpr std::size_t chunk_lanes = subgroup_size();

struct Chunk {
  std::size_t first;
  std::size_t count;

  Chunk(std::size_t rows, std::size_t length)
      : first(group_id() * length), count(std::min(length, rows - first)) {}

  [[nodiscard]] std::size_t steps_of(std::size_t rows) const { return (count + rows - 1) / rows; }
};

template <class T>
struct Maybe {
  T value;
  bool is_present;
};

/// Absent if a filter drops the row or it lies past the end. That takes no branch, which on a GPU would
/// make each load wait for the one before.
template <class Source>
Maybe<typename Source::Row> row_at(const Source& source, std::size_t index, std::size_t size) {
  Maybe<typename Source::Row> row{};
  const bool is_kept = source.read(std::min(index, size - 1), row.value);
  row.is_present = is_kept && index < size;
  return row;
}

/// How many rows a lane loads before it uses one.
template <class Row>
inline constexpr std::size_t rows_in_flight = sizeof(Row) <= 8    ? 8
                                              : sizeof(Row) <= 32 ? 2
                                                                  : 1;

}  // namespace kw::library
