// A pass of the radix sort, for groups of tile_items. Each group takes `share` rows, a tile at a time.
#pragma once

#include "algorithms/kernels/sort_survey.hpp"

namespace kw::library {

inline constexpr unsigned tile_lanes = 32;
inline constexpr unsigned tile_subgroups = tile_items / tile_lanes;
inline constexpr unsigned rows_of_item = tile_rows / tile_items;

template <class Image>
std::uint32_t tile_digit(Image image, std::uint64_t lowest, unsigned shift) {
  return static_cast<std::uint32_t>(static_cast<Image>(image - static_cast<Image>(lowest)) >> shift) %
         tile_items;
}

/// For few rows: each item counts those that come before its own.
template <class From, class Key, class To>
void place_by_rank(const From& from, const Key& key, bool descending, const To& to) {
  const Imager<Key> image{key, descending};
  const auto own = image.at(from, global_id());
  std::uint32_t rank = 0;
  for (std::size_t i = 0; i < row_count(from); ++i) {
    const auto other = image.at(from, i);
    rank += other < own || (other == own && i < global_id()) ? 1 : 0;
  }
  to.write(rank, row_at(from, global_id()));
}

/// `counts` has a row for each digit, and a column for each group.
template <class Rows, class Key>
void count_digits(const Rows& rows, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                  std::size_t share, std::span<std::uint64_t> counts) {
  KW_SHARED std::uint32_t tally[tile_subgroups][tile_items];
  const Imager<Key> image{key, descending};
  const auto own = static_cast<std::uint32_t>(local_id()) % tile_items;
  const std::size_t begin = group_id() * share;
  const std::size_t end = std::min(begin + share, row_count(rows));
  const auto digit_at = [&](std::size_t index) { return tile_digit(image.at(rows, index), lowest, shift); };
  const auto count = [&](std::uint32_t digit) {
    atomic_add(tally[own / tile_lanes][digit], 1, MemoryOrder::relaxed, MemoryScope::group);
  };
  for (auto& part : tally) part[own] = 0;
  barrier();
  // All loads of a step are under way before the first is needed.
  constexpr unsigned step_rows = 8;
  std::size_t first = begin;
  for (; first + step_rows * tile_items <= end; first += step_rows * tile_items) {
    std::uint32_t digits[step_rows];
    for_each_index<step_rows>([&](auto i) { digits[i] = digit_at(first + i * tile_items + own); });
    for_each_index<step_rows>([&](auto i) { count(digits[i]); });
  }
  for (std::size_t i = first + own; i < end; i += tile_items) count(digit_at(i));
  barrier();
  std::uint32_t total = 0;
  for (const auto& part : tally) total += part[own];
  counts[own * group_count() + group_id()] = total;
}

struct TileMemory {
  /// For each subgroup and digit, how many such rows come before.
  std::span<std::uint16_t, tile_subgroups * tile_items> before;
  /// In turn: masks of lanes, partial sums, and each column in its new order.
  std::span<std::uint32_t, tile_rows> words;
};

/// Gives the lanes of the subgroup that have the same digit. Without ballots, the masks start and end as
/// zeros.
template <bool has_quick_ballots>
std::uint32_t lanes_with_digit(std::uint32_t digit, std::uint32_t& mask, std::uint32_t lane) {
  std::uint32_t peers = ~0U;
  if constexpr (has_quick_ballots) {
    for_each_index<tile_digit_bits>([&](auto bit) {
      const bool is_set = (digit & (1U << bit)) != 0;
      peers &= subgroup_ballot(is_set) ^ (is_set ? 0 : ~0U);
    });
  } else {
    atomic_or(mask, 1U << lane, MemoryOrder::relaxed, MemoryScope::group);
    barrier();
    peers = mask;
  }
  return peers;
}

/// Gives the number of the subgroup's rows with this digit that come before the item's.
template <bool has_quick_ballots>
std::uint32_t rank_in_subgroup(const TileMemory& memory, std::uint32_t own, std::uint32_t digit) {
  const std::uint32_t lane = own % tile_lanes;
  const std::uint32_t slot = own / tile_lanes * tile_items + digit % tile_items;
  const std::uint32_t peers = lanes_with_digit<has_quick_ballots>(digit, memory.words[slot], lane);
  const std::uint32_t rank = memory.before[slot] + std::popcount(peers & ((1U << lane) - 1));
  barrier();
  if (peers >> lane == 1) {
    memory.before[slot] = rank + 1;
    if constexpr (!has_quick_ballots) memory.words[slot] = 0;
  }
  barrier();
  return rank;
}

/// Gives the sum over the items before this one.
inline std::uint32_t sum_before(std::span<std::uint32_t, tile_rows> words, std::uint32_t own,
                                std::uint32_t count) {
  constexpr std::uint32_t block = 16;
  words[own] = count;
  barrier();
  std::uint32_t sum = 0;
  for (std::uint32_t i = 0; i < block; ++i) sum += i < own % block ? words[own / block * block + i] : 0;
  if (own % block == block - 1) words[tile_items + own / block] = sum + count;
  barrier();
  for (std::uint32_t i = 0; i < tile_items / block; ++i) sum += i < own / block ? words[tile_items + i] : 0;
  return sum;
}

/// `places` is the exclusive sum of the counts. A tile is put in order in shared memory, so that neighbouring
/// items write neighbouring elements.
template <class From, class Key, class To, std::size_t has_quick_ballots>
void place_by_digit(const From& from, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                    std::size_t share, std::span<const std::uint64_t> places, const To& to,
                    std::integral_constant<std::size_t, has_quick_ballots> /*tag*/) {
  KW_SHARED std::uint16_t before[tile_subgroups * tile_items];
  alignas(8) KW_SHARED std::uint32_t words[tile_rows];
  KW_SHARED std::uint8_t digit_of_rank[tile_rows];
  // For each digit, what turns a rank in the tile into a place in the output.
  KW_SHARED std::uint64_t offsets[tile_items];
  const TileMemory memory{before, words};
  const Imager<Key> image{key, descending};
  const auto own = static_cast<std::uint32_t>(local_id()) % tile_items;
  const std::size_t end = std::min((group_id() + 1) * share, row_count(from));
  // A subgroup has consecutive rows, so that it can rank them without the others.
  const auto row_in_tile = [&](std::uint32_t i) {
    return (own / tile_lanes * rows_of_item + i) * tile_lanes + own % tile_lanes;
  };
  std::uint64_t next_place = places[own * group_count() + group_id()];

  for (std::size_t first = group_id() * share; first < end; first += tile_rows) {
    const auto size = static_cast<std::uint32_t>(std::min(end - first, tile_rows));
    // First its digit, which is the last for rows that are missing; then also its rank, above that.
    std::uint32_t marks[rows_of_item];
    for (std::uint32_t i = 0; i < rows_of_item; ++i) {
      const std::uint32_t digit =
          tile_digit(image.at(from, first + std::min(row_in_tile(i), size - 1)), lowest, shift);
      marks[i] = row_in_tile(i) < size ? digit : tile_items - 1;
    }
    for (std::uint32_t subgroup = 0; subgroup < tile_subgroups; ++subgroup) {
      before[subgroup * tile_items + own] = 0;
      if constexpr (has_quick_ballots == 0) words[subgroup * tile_items + own] = 0;
    }
    barrier();
    for (std::uint32_t& mark : marks)
      mark += rank_in_subgroup < has_quick_ballots != 0 > (memory, own, mark) * tile_items;

    std::uint32_t count = 0;
    for (std::uint32_t subgroup = 0; subgroup < tile_subgroups; ++subgroup)
      count += before[subgroup * tile_items + own];
    std::uint32_t start = sum_before(words, own, count);
    offsets[own] = next_place - start;
    next_place += count;
    for (std::uint32_t subgroup = 0; subgroup < tile_subgroups; ++subgroup)
      start += std::exchange(before[subgroup * tile_items + own], start);
    barrier();
    for (std::uint32_t& mark : marks) {
      mark += before[own / tile_lanes * tile_items + mark % tile_items] * tile_items;
      digit_of_rank[mark / tile_items % tile_rows] = mark % tile_items;
    }

    for_each_index<From::Row::width>([&](auto column) {
      const auto source = get<column>(from.spans);
      const auto target = get<column>(to.spans);
      using T = typename decltype(target)::value_type;
      if constexpr (sizeof(T) > 2 * sizeof(std::uint32_t)) {
        for (std::uint32_t i = 0; i < rows_of_item; ++i) {
          if (row_in_tile(i) < size)
            target[offsets[marks[i] % tile_items] + marks[i] / tile_items] = source[first + row_in_tile(i)];
        }
      } else {
        constexpr std::uint32_t room = sizeof(T) > sizeof(std::uint32_t) ? tile_rows / 2 : tile_rows;
        T* const staged = reinterpret_cast<T*>(words);
        for (std::uint32_t part = 0; part < tile_rows; part += room) {
          for (std::uint32_t i = 0; i < rows_of_item; ++i) {
            const T element = source[first + std::min(row_in_tile(i), size - 1)];
            if (marks[i] / tile_items - part < room) staged[marks[i] / tile_items % room] = element;
          }
          barrier();
          for (std::uint32_t i = 0; i < room; i += tile_items) {
            const std::uint32_t rank = part + i + own;
            if (rank < size) target[offsets[digit_of_rank[rank]] + rank] = staged[i + own];
          }
          barrier();
        }
      }
    });
    barrier();
  }
}

}  // namespace kw::library
