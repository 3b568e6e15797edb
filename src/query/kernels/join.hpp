// The index of a join's right side is its entries in sorted order, and where each bucket of them begins and
// ends. An entry is a code, and then the keys after the first. Equal entries mean equal keys.
#pragma once

#include "algorithms/kernels/walkers.hpp"
#include "query/kernels/key_rows.hpp"

namespace kw::library {

/// Keys in a narrow range are `direct`: the code is the distance from the lowest, and is itself the bucket.
/// Any other code is a hash, whose high bits are the bucket.
template <class Keys, class Key>
std::uint64_t code_of(const Keys& keys, bool is_direct, Key lowest) {
  if (is_direct) return std::uint64_t{key_image(get<0>(keys))} - key_image(lowest);
  return hash_of_keys<Keys::width>(keys);
}

template <class Keys, class Key>
void encode_keys(const Keys& keys, bool is_direct, Key lowest, std::span<std::uint64_t> codes) {
  codes[global_id()] = code_of(row_at(keys, global_id()), is_direct, lowest);
}

template <class Position>
void bound_buckets(std::span<const std::uint64_t> codes, std::uint32_t shift, std::span<Position> bounds,
                   std::span<std::uint32_t> has_repeats) {
  const std::uint64_t index = global_id();
  if (index != 0 && codes[index - 1] == codes[index]) atomic_or(has_repeats[0], 1U);
  const std::uint64_t bucket = codes[index] >> shift;
  if (index == 0 || codes[index - 1] >> shift != bucket) bounds[2 * bucket] = static_cast<Position>(index);
  if (index + 1 == codes.size() || codes[index + 1] >> shift != bucket)
    bounds[2 * bucket + 1] = static_cast<Position>(index + 1);
}

/// The first position in the range for which `is_before` is false.
template <class Position, class Predicate>
Position partition_point(Position begin, Position end, const Predicate& is_before) {
  while (begin < end) {
    const Position middle = begin + (end - begin) / 2;
    const bool goes_up = is_before(middle);
    begin = goes_up ? middle + 1 : begin;
    end = goes_up ? end : middle;
  }
  return begin;
}

struct Comparison {
  bool is_less;
  bool is_equal;
};

/// Of an entry with the one that the keys would have.
template <class Entry, class Keys>
Comparison compare_entry(const Entry& entry, std::uint64_t code, const Keys& keys) {
  Comparison result{get<0>(entry) < code, get<0>(entry) == code};
  for_each_index<Keys::width - 1>([&](auto index) {
    const auto own = key_image(get<index + 1>(entry));
    const auto other = key_image(get<index + 1>(keys));
    result.is_less |= result.is_equal && own < other;
    result.is_equal &= own == other;
  });
  return result;
}

/// Leaves the part of the range that compares equal. It goes by halves, so a crowded bucket costs little.
template <class Position, class Compare>
void narrow_to_equal(Position& begin, Position& end, bool has_repeats, const Compare& compare) {
  Position middle = 0;
  bool is_found = false;
  while (!is_found && begin < end) {
    middle = begin + (end - begin) / 2;
    const Comparison comparison = compare(middle);
    is_found = comparison.is_equal;
    begin = comparison.is_less ? middle + 1 : begin;
    end = comparison.is_less || is_found ? end : middle;
  }
  if (!is_found) return;
  const Position next = middle + 1;
  begin = has_repeats ? partition_point(begin, middle, [&](Position at) { return !compare(at).is_equal; })
                      : middle;
  end = has_repeats ? partition_point(next, end, [&](Position at) { return compare(at).is_equal; }) : next;
}

/// Tells for each row how many rows it gives and, if there is room for that, where its matches begin.
template <class Source, class Entries, class Key, class Position, class Count>
void find_matches(const Source& source, const Entries& entries, bool is_direct, Key lowest,
                  std::uint32_t shift, std::span<const Position> bounds, std::uint64_t most_copies,
                  std::uint64_t copies_if_unmatched, std::span<Position> first_matches,
                  std::span<Count> copies) {
  typename Source::Row keys;
  if (!source.read(global_id(), keys)) return;
  const std::uint64_t code = code_of(keys, is_direct, lowest);
  // The last bucket is empty.
  const std::uint64_t bucket = std::min<std::uint64_t>(code >> shift, bounds.size() / 2 - 1);
  Position begin = bounds[2 * bucket];
  Position end = bounds[2 * bucket + 1];
  if (!is_direct) {
    narrow_to_equal(begin, end, most_copies > 1,
                    [&](Position at) { return compare_entry(row_at(entries, at), code, keys); });
  }
  if (!first_matches.empty()) first_matches[global_id()] = begin;
  copies[global_id()] = static_cast<Count>(begin == end ? copies_if_unmatched
                                                        : std::min<std::uint64_t>(end - begin, most_copies));
}

/// For left rows that give one row at most. There are no offsets if every one does.
template <class Left, class Right, class Position, class Offset, class LeftOutputs, class RightOutputs>
void write_single_matches(const Left& left, const Right& right, std::span<const Position> first_matches,
                          std::span<const Offset> offsets, const LeftOutputs& left_outputs,
                          const RightOutputs& right_outputs) {
  const std::uint64_t row = global_id();
  const auto write_to = [&](std::uint64_t output) {
    left_outputs.write(output, row_at(left, row));
    right_outputs.write(output, row_at(right, first_matches[row]));
  };
  if (offsets.empty()) {
    write_to(row);
  } else if (offsets[row] != offsets[row + 1]) {
    write_to(offsets[row]);
  }
}

/// Each step writes a row or moves on to the next left row, and each walker takes `length` steps. So they
/// share the work evenly, however the matches are spread.
template <class IsAlone, class Left, class Right, class Position, class Offset, class LeftOutputs,
          class RightOutputs>
void write_matches(IsAlone is_alone, std::uint64_t length, std::uint64_t steps, const Left& left,
                   const Right& right, std::span<const Position> first_matches,
                   std::span<const Offset> offsets, const LeftOutputs& left_outputs,
                   const RightOutputs& right_outputs) {
  const std::uint64_t first_step = walker_id(is_alone) * length;
  const std::uint64_t end_step = std::min(first_step + length, steps);
  std::uint64_t row = partition_point<std::uint64_t>(
      0, first_matches.size(), [&](std::uint64_t at) { return at + 1 + offsets[at + 1] <= first_step; });
  for (std::uint64_t output = first_step - row; row + output < end_step; ++row) {
    const std::uint64_t end = std::min<std::uint64_t>(offsets[row + 1], end_step - row);
    if (output == end) continue;
    const auto own = row_at(left, row);
    const std::uint64_t to_match = std::uint64_t{first_matches[row]} - offsets[row];
    do {
      left_outputs.write(output, own);
      right_outputs.write(output, row_at(right, output + to_match));
    } while (++output < end);
  }
}

}  // namespace kw::library
