// Sorts buckets that fit a cache. A group is one item, which works alone.
//
// Two counting passes order a range by its leading bits, of which they take so many that few rows tie. Ties
// that are out of order are then sorted by insertion or, if there are many, as a range of their own.
#pragma once

#include "algorithms/kernels/sort_chunks.hpp"

namespace kw::library {

inline constexpr std::size_t longest_insertion = 24;
/// More than a split can leave open.
inline constexpr unsigned unknown_bits = 64;

struct KeyRange {
  std::size_t begin;
  std::size_t end;
  /// No image is lower.
  std::uint64_t lowest;
  /// Of an image's distance to that, how many of the last bits are not yet in order.
  unsigned open_bits;

  std::uint64_t prefix(std::uint64_t image) const { return (image - lowest) >> open_bits; }
};

template <class Rows, class Key>
struct BucketSorter {
  Rows rows;
  Rows spare;
  Imager<Key> image;

  void sort_by_insertion(std::size_t begin, std::size_t end) const {
    for (std::size_t i = begin + 1; i < end; ++i) {
      const auto row = row_at(rows, i);
      const auto own = image(row);
      std::size_t place = i;
      for (; place > begin && own < image.at(rows, place - 1); --place)
        rows.write(place, row_at(rows, place - 1));
      rows.write(place, row);
    }
  }

  /// Gives the first row after `first` whose key is less than the one before it, or `end`.
  std::size_t find_fall(const Rows& among, std::size_t first, std::size_t end) const {
    auto before = image.at(among, first);
    for (std::size_t i = first + 1; i < end; ++i) {
      const auto here = image.at(among, i);
      if (here < before) return i;
      before = here;
    }
    return end;
  }

  KeyRange measure(std::size_t begin, std::size_t end) const {
    auto low = image.at(rows, begin);
    auto high = low;
    for (std::size_t i = begin; i < end; ++i) {
      low = std::min(low, image.at(rows, i));
      high = std::max(high, image.at(rows, i));
    }
    return {begin, end, low, static_cast<unsigned>(std::bit_width(std::uint64_t{high} - low))};
  }

  /// Leaves the range in `rows`, with fewer open bits.
  KeyRange order_by_prefix(KeyRange range, bool is_in_spare) const {
    KW_SHARED std::uint32_t low_places[chunk_digits];
    KW_SHARED std::uint32_t high_places[chunk_digits];
    // More digits than rows would cost more to clear and add up than they save.
    const unsigned affordable =
        std::min<unsigned>(std::bit_width(range.end - range.begin) - 1, chunk_digit_bits);
    const unsigned digit_bits = std::min((range.open_bits + 1) / 2, affordable);
    range.open_bits -= std::min(range.open_bits, 2 * digit_bits);
    const std::size_t mask = ((std::size_t{1} << digit_bits) - 1) % chunk_digits;
    const auto low_digit = [&](const auto& row) { return range.prefix(image(row)) & mask; };
    const auto high_digit = [&](const auto& row) {
      return leading_digit(image(row), range.lowest, range.open_bits + digit_bits);
    };

    for (std::size_t digit = 0; digit <= mask; ++digit) low_places[digit] = high_places[digit] = 0;
    const auto count = [&](const auto& row) {
      ++low_places[low_digit(row)];
      ++high_places[high_digit(row)];
      return row;
    };
    // Copying in order also brings both into the cache, which scattered writes would do slowly.
    if (is_in_spare) {
      for (std::size_t i = range.begin; i < range.end; ++i) rows.write(i, count(row_at(spare, i)));
    } else {
      for (std::size_t i = range.begin; i < range.end; ++i) count(row_at(rows, i));
    }
    std::uint32_t low_sum = 0;
    std::uint32_t high_sum = 0;
    for (std::size_t digit = 0; digit <= mask; ++digit) {
      low_sum += std::exchange(low_places[digit], low_sum);
      high_sum += std::exchange(high_places[digit], high_sum);
    }
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const auto row = row_at(rows, i);
      spare.write(range.begin + low_places[low_digit(row)]++, row);
    }
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const auto row = row_at(spare, i);
      rows.write(range.begin + high_places[high_digit(row)]++, row);
    }
    return range;
  }

  /// Gives the rows whose prefix is that of row `fall`.
  KeyRange ties_at(const KeyRange& around, std::size_t fall) const {
    const std::uint64_t tied = around.prefix(image.at(rows, fall));
    KeyRange ties{fall - 1, fall + 1, 0, unknown_bits};
    while (ties.begin > around.begin && around.prefix(image.at(rows, ties.begin - 1)) == tied) --ties.begin;
    while (ties.end < around.end && around.prefix(image.at(rows, ties.end)) == tied) ++ties.end;
    return ties;
  }

  void sort(KeyRange range, bool is_in_spare) const {
    const bool is_sorted = find_fall(is_in_spare ? spare : rows, range.begin, range.end) == range.end;
    if (is_in_spare && (is_sorted || range.end - range.begin <= longest_insertion)) {
      for (std::size_t i = range.begin; i < range.end; ++i) rows.write(i, row_at(spare, i));
    }
    if (is_sorted) return;

    // Each has at least 8 open bits fewer than the one around it.
    KW_SHARED KeyRange unfinished[8];
    for (std::size_t depth = 0;; is_in_spare = false) {
      std::size_t last_checked = range.end - 1;
      if (range.end - range.begin <= longest_insertion) {
        sort_by_insertion(range.begin, range.end);
      } else {
        range = order_by_prefix(range.open_bits == unknown_bits ? measure(range.begin, range.end) : range,
                                is_in_spare);
        if (range.open_bits != 0) {
          unfinished[depth++] = range;
          last_checked = range.begin;
        }
      }
      for (;; --depth) {
        if (depth == 0) return;
        const KeyRange around = unfinished[depth - 1];
        const std::size_t fall = find_fall(rows, last_checked, around.end);
        last_checked = fall - 1;
        if (fall == around.end) continue;
        range = ties_at(around, fall);
        break;
      }
    }
  }
};

/// Leaves each bucket sorted in `rows`, but passes over those of more than `longest` rows. plan_buckets made
/// the bounds; or there is one bucket, in `rows`, whose bounds are equal.
template <class Rows, class Key>
void sort_buckets(const Rows& rows, const Rows& spare, bool are_in_spare, const Key& key, bool descending,
                  std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> starts,
                  std::size_t longest) {
  const std::size_t begin = starts[group_id()];
  const std::size_t end = group_id() + 1 < starts.size() ? starts[group_id() + 1] : row_count(rows);
  if (begin == end || end - begin > longest) return;
  const BucketSorter<Rows, Key> sorter{rows, spare, {key, descending}};
  const std::uint64_t lowest = bounds[group_id()];
  const unsigned bits = std::bit_width(bounds[group_id() + 1] - 1 - lowest);
  sorter.sort({begin, end, lowest, bits}, are_in_spare);
}

}  // namespace kw::library
