#pragma once

#include <bit>

#include "algorithms/kernels/chunks.hpp"

namespace kw::library {

inline constexpr std::size_t words_in_flight = 8;

/// Counts the rows of each chunk that pass. Unless `marks` is empty, it gets a bit for each row, padded to
/// words_in_flight words.
template <class Source>
void mark_rows(const Source& source, std::size_t size, std::size_t length, std::span<std::uint32_t> marks,
               std::span<std::uint64_t> counts) {
  const Chunk chunk(size, length);
  std::uint32_t count = 0;
  for (std::size_t step = 0, steps = chunk.steps_of(words_in_flight * chunk_lanes); step < steps; ++step) {
    const std::size_t first_word = chunk.first / chunk_lanes + step * words_in_flight;
    bool passes[words_in_flight];
    std::uint32_t words[words_in_flight];
    for_each_index<words_in_flight>([&](auto k) {
      passes[k] = row_at(source, (first_word + k) * chunk_lanes + subgroup_lane(), size).is_present;
    });
    for_each_index<words_in_flight>([&](auto k) {
      words[k] = subgroup_ballot(passes[k]);
      count += std::popcount(words[k]);
    });
    if (!marks.empty() && subgroup_lane() == 0)
      for_each_index<words_in_flight>([&](auto k) { marks[first_word + k] = words[k]; });
  }
  if (subgroup_lane() == 0) counts[group_id()] = count;
}

// The two below copy the marked rows whose ranks are the `wanted` from `skipped` on. `ends[c]` counts the
// marks up to the end of chunk c. A place before the first wraps round, so one comparison serves.

inline std::uint64_t first_place(std::span<const std::uint64_t> ends, std::uint64_t skipped) {
  return (group_id() == 0 ? 0 : ends[group_id() - 1]) - skipped;
}

/// A group is one item, which goes from bit to bit.
template <class Source, class Outputs>
void copy_marked_in_turn(const Source& source, std::size_t size, std::size_t length,
                         std::span<const std::uint32_t> marks, std::span<const std::uint64_t> ends,
                         std::uint64_t skipped, std::uint64_t wanted, const Outputs& outputs) {
  const Chunk chunk(size, length);
  std::uint64_t place = first_place(ends, skipped);
  for (std::size_t step = 0, steps = chunk.steps_of(64); step < steps; ++step) {
    const std::size_t first = chunk.first + step * 64;
    std::uint64_t bits = marks[first / 32] | std::uint64_t{marks[first / 32 + 1]} << 32;
    for (; bits != 0 && place >= wanted; ++place) bits &= bits - 1;
    const std::uint64_t count = std::min<std::uint64_t>(std::popcount(bits), wanted - place);
    for (std::uint64_t k = 0; k < count; ++k, bits &= bits - 1) {
      typename Source::Row row;
      source.read(first + (std::countr_zero(bits) & 63), row);
      outputs.write(place + k, row);
    }
    place += count;
  }
}

template <class Source, class Outputs>
void copy_marked_by_lanes(const Source& source, std::size_t size, std::size_t length,
                          std::span<const std::uint32_t> marks, std::span<const std::uint64_t> ends,
                          std::uint64_t skipped, std::uint64_t wanted, const Outputs& outputs) {
  using Row = typename Source::Row;
  constexpr std::size_t depth = rows_in_flight<Row>;
  const Chunk chunk(size, length);
  const std::uint32_t own_bit = 1U << subgroup_lane();
  std::uint64_t place = first_place(ends, skipped);
  for (std::size_t step = 0, steps = chunk.steps_of(depth * chunk_lanes); step < steps; ++step) {
    const std::size_t first_word = chunk.first / chunk_lanes + step * depth;
    std::uint64_t places[depth];
    Row rows[depth];
    for_each_index<depth>([&](auto k) {
      const std::uint32_t bits = marks[first_word + k];
      places[k] = (bits & own_bit) != 0 ? place + std::popcount(bits & (own_bit - 1)) : wanted;
      place += std::popcount(bits);
    });
    for_each_index<depth>([&](auto k) {
      if (places[k] < wanted) source.read((first_word + k) * chunk_lanes + subgroup_lane(), rows[k]);
    });
    for_each_index<depth>([&](auto k) {
      if (places[k] < wanted) outputs.write(places[k], rows[k]);
    });
  }
}

}  // namespace kw::library
