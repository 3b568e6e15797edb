// Splits rows into buckets by the leading digit of their keys. A group is one item, which works alone.
#pragma once

#include "algorithms/kernels/sort_survey.hpp"

namespace kw::library {

inline constexpr std::size_t chunk_digits = std::size_t{1} << chunk_digit_bits;

inline std::size_t leading_digit(std::uint64_t image, std::uint64_t lowest, unsigned shift) {
  return ((image - lowest) >> shift) % chunk_digits;
}

/// `counts` has a row for each bucket, and a column for each chunk.
template <class Rows, class Key>
void count_buckets(const Rows& rows, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                   std::size_t share, std::span<std::uint64_t> counts) {
  KW_SHARED std::uint32_t tally[chunk_digits];
  const Imager<Key> image{key, descending};
  const std::size_t buckets = counts.size() / group_count();
  const std::size_t begin = group_id() * share;
  const std::size_t end = std::min(begin + share, row_count(rows));
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) tally[bucket] = 0;
  for (std::size_t i = begin; i < end; ++i) ++tally[leading_digit(image.at(rows, i), lowest, shift)];
  for (std::size_t bucket = 0; bucket < buckets; ++bucket)
    counts[bucket * group_count() + group_id()] = tally[bucket];
}

/// `places` is the exclusive sum of those counts. `starts` gets the first place of each bucket.
template <class From, class Key, class To>
void fill_buckets(const From& from, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                  std::size_t share, std::span<const std::uint64_t> places, const To& to,
                  std::span<std::uint64_t> starts) {
  KW_SHARED std::uint64_t next[chunk_digits];
  const Imager<Key> image{key, descending};
  const std::size_t begin = group_id() * share;
  const std::size_t end = std::min(begin + share, row_count(from));
  for (std::size_t bucket = 0; bucket < starts.size(); ++bucket) {
    next[bucket] = places[bucket * group_count() + group_id()];
    if (group_id() == 0) starts[bucket] = next[bucket];
  }
  for (std::size_t i = begin; i < end; ++i) {
    const auto row = row_at(from, i);
    to.write(next[leading_digit(image(row), lowest, shift)]++, row);
  }
}

}  // namespace kw::library
