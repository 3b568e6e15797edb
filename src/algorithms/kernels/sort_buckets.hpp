// Sorts buckets that fit a cache. A group is one item, which works alone.
//
// Two counting passes order a range by its leading bits, of which they take so many that few rows tie. Ties
// that are out of order are then sorted by insertion or, if there are many, as a range of their own.
#pragma once

#include "algorithms/kernels/sort_chunks.hpp"

namespace kw::library {

inline constexpr std::size_t longest_insertion = 24;

/// Its rows are in the order of their prefixes.
struct OrderedRange {
  std::size_t begin;
  std::size_t end;
  std::uint64_t lowest;
  /// If this is 0, they are sorted.
  unsigned ignored_bits;

  std::uint64_t prefix(std::uint64_t image) const { return (image - lowest) >> ignored_bits; }
};

template <class Rows, class Key>
struct BucketSorter {
  Rows rows;
  Rows spare;
  Imager<Key> image;
  std::span<std::uint32_t, chunk_digits> low_places;
  std::span<std::uint32_t, chunk_digits> high_places;

  void copy_from_spare(std::size_t begin, std::size_t end) const {
    for (std::size_t i = begin; i < end; ++i) rows.write(i, row_at(spare, i));
  }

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

  /// Gives the first row from `first` on whose key is less than the one before it, or `end`.
  std::size_t find_fall(std::size_t first, std::size_t end) const {
    auto before = image.at(rows, first);
    for (std::size_t i = first + 1; i < end; ++i) {
      const auto here = image.at(rows, i);
      if (here < before) return i;
      before = here;
    }
    return end;
  }

  OrderedRange order_by_prefix(std::size_t begin, std::size_t end) const {
    auto low = image.at(rows, begin);
    auto high = low;
    for (std::size_t i = begin; i < end; ++i) {
      low = std::min(low, image.at(rows, i));
      high = std::max(high, image.at(rows, i));
    }
    const unsigned bits = std::bit_width(std::uint64_t{high} - low);
    // More digits than rows would cost more to clear and add up than they save.
    const unsigned affordable = std::min<unsigned>(std::bit_width(end - begin) - 1, chunk_digit_bits);
    const unsigned digit_bits = std::min((bits + 1) / 2, affordable);
    const OrderedRange range{begin, end, low, bits - std::min(bits, 2 * digit_bits)};
    const std::size_t mask = ((std::size_t{1} << digit_bits) - 1) % chunk_digits;
    const auto low_digit = [&](std::uint64_t whole) { return range.prefix(whole) & mask; };
    const auto high_digit = [&](std::uint64_t whole) {
      return ((whole - low) >> (range.ignored_bits + digit_bits)) % chunk_digits;
    };

    for (std::size_t digit = 0; digit <= mask; ++digit) low_places[digit] = high_places[digit] = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const auto whole = image.at(rows, i);
      ++low_places[low_digit(whole)];
      ++high_places[high_digit(whole)];
    }
    std::uint32_t low_sum = 0;
    std::uint32_t high_sum = 0;
    for (std::size_t digit = 0; digit <= mask; ++digit) {
      low_sum += std::exchange(low_places[digit], low_sum);
      high_sum += std::exchange(high_places[digit], high_sum);
    }
    for (std::size_t i = begin; i < end; ++i) {
      const auto row = row_at(rows, i);
      spare.write(begin + low_places[low_digit(image(row))]++, row);
    }
    for (std::size_t i = begin; i < end; ++i) {
      const auto row = row_at(spare, i);
      rows.write(begin + high_places[high_digit(image(row))]++, row);
    }
    return range;
  }

  void sort(std::size_t begin, std::size_t end) const {
    // Each range orders at least 8 more bits than the one around it, which has then some left.
    KW_SHARED OrderedRange open[8];
    std::size_t depth = 0;
    if (find_fall(begin, end) == end) return;
    while (true) {
      std::size_t sorted_up_to = end;
      if (end - begin <= longest_insertion) {
        sort_by_insertion(begin, end);
      } else if (const OrderedRange range = order_by_prefix(begin, end); range.ignored_bits != 0) {
        open[depth++] = range;
        sorted_up_to = begin + 1;
      }
      for (; depth != 0; --depth) {
        sorted_up_to = find_fall(sorted_up_to - 1, open[depth - 1].end);
        if (sorted_up_to != open[depth - 1].end) break;
      }
      if (depth == 0) return;
      const OrderedRange around = open[depth - 1];
      const std::uint64_t tied = around.prefix(image.at(rows, sorted_up_to));
      begin = sorted_up_to - 1;
      end = sorted_up_to + 1;
      while (begin > around.begin && around.prefix(image.at(rows, begin - 1)) == tied) --begin;
      while (end < around.end && around.prefix(image.at(rows, end)) == tied) ++end;
    }
  }
};

/// Leaves each bucket sorted in `rows`, but passes over those of more than `longest` rows.
template <class Rows, class Key>
void sort_buckets(const Rows& rows, const Rows& spare, bool are_in_spare, const Key& key, bool descending,
                  std::span<const std::uint64_t> starts, std::size_t longest) {
  KW_SHARED std::uint32_t low_places[chunk_digits];
  KW_SHARED std::uint32_t high_places[chunk_digits];
  const std::size_t begin = starts[group_id()];
  const std::size_t end = group_id() + 1 < starts.size() ? starts[group_id() + 1] : row_count(rows);
  if (begin == end || end - begin > longest) return;
  const BucketSorter<Rows, Key> sorter{rows, spare, {key, descending}, low_places, high_places};
  if (are_in_spare) sorter.copy_from_spare(begin, end);
  sorter.sort(begin, end);
}

}  // namespace kw::library
