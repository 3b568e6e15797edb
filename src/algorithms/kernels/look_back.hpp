// A scan that reads its input once. Each group takes a tile, posts the tile's total, and looks back over the
// posts of earlier tiles until one has the total of all before it. A device need not run those groups
// meanwhile, so one that has waited long folds their tiles itself. The output must not be the input.
#pragma once

#include <bit>

#include "algorithms/kernels/scan.hpp"

namespace kw::library {

enum class Posted : std::uint32_t { nothing, own_total, running_total };

/// Every word of a post also says what it is part of, so relaxed atomics of 32 bits are enough.
template <class T>
struct Posts {
  static constexpr std::size_t bits_in_word = 30;
  static constexpr std::uint32_t word_mask = (1U << bits_in_word) - 1;
  static constexpr std::size_t word_count = sizeof(T) / 4 + 1;

  std::span<std::uint32_t> words;

  void write(std::size_t tile, Posted kind, const T& value) const {
    std::uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    for_each_index<word_count>([&](auto k) {
      const auto part = static_cast<std::uint32_t>(bits >> k * bits_in_word) & word_mask;
      atomic_store(words[tile * word_count + k], static_cast<std::uint32_t>(kind) << bits_in_word | part);
    });
  }

  Posted read(std::size_t tile, T& value) const {
    std::uint32_t parts[word_count];
    for_each_index<word_count>([&](auto k) { parts[k] = atomic_load(words[tile * word_count + k]); });
    std::uint64_t bits = 0;
    std::uint32_t kind = parts[0] >> bits_in_word;
    for_each_index<word_count>([&](auto k) {
      bits |= std::uint64_t{parts[k] & word_mask} << k * bits_in_word;
      if (parts[k] >> bits_in_word != kind) kind = 0;
    });
    __builtin_memcpy(&value, &bits, sizeof(T));
    return static_cast<Posted>(kind);
  }
};

template <class Source, class Operation>
auto fold_whole_tile(const Source& source, const Operation& operation, std::size_t tile, std::size_t length) {
  Maybe<typename Source::Row> total{};
  for (std::size_t offset = 0; offset < length; offset += chunk_lanes) {
    const auto row = row_at(source, tile * length + offset + subgroup_lane(), (tile + 1) * length);
    total = join(operation, total, fold_lanes(operation, row));
  }
  return total;
}

/// One subgroup folds all that precedes the group's tile, a tile for each lane at a time.
template <class Source, class Operation, class T>
Maybe<Row<T>> look_back(const Source& source, const Operation& operation, std::size_t length,
                        const Posts<T>& posts) {
  // Far more than a tile takes on a GPU that runs its group.
  std::uint32_t tries_left = 256;
  Maybe<Row<T>> total{};
  for (std::size_t end = group_id();; end -= chunk_lanes) {
    const bool exists = end + subgroup_lane() >= chunk_lanes;
    Row<T> own{};
    std::uint32_t complete = 0;
    std::uint32_t needed = 0;
    std::uint32_t missing = 0;
    for (;; --tries_left) {
      const Posted kind =
          exists ? posts.read(end + subgroup_lane() - chunk_lanes, get<0>(own)) : Posted::running_total;
      complete = subgroup_ballot(kind == Posted::running_total);
      needed = ~0U << (31 - std::countl_zero(complete | 1U));
      missing = subgroup_ballot(kind == Posted::nothing) & needed;
      if (missing == 0 || tries_left == 0) break;
    }
    for (; missing != 0; missing &= missing - 1) {
      const std::size_t lane = std::countr_zero(missing);
      const Row<T> folded = fold_whole_tile(source, operation, end + lane - chunk_lanes, length).value;
      if (subgroup_lane() == lane) own = folded;
    }
    const Maybe<Row<T>> part{own, exists && (needed >> subgroup_lane() & 1U) != 0};
    total = join(operation, fold_lanes(operation, part), total);
    if (complete != 0) return total;
  }
}

/// A group has `Width` items, and each scans `Depth` consecutive rows.
template <class Source, class Operation, class T, class Width, class Depth>
void scan_tiles(const Source& source, const Operation& operation, bool is_exclusive, const T& initial,
                std::size_t size, Width /*width*/, Depth /*depth*/, std::span<std::uint32_t> post_words,
                std::span<T> output) {
  constexpr std::uint32_t width = Width::value;
  constexpr std::uint32_t depth = Depth::value;
  constexpr std::uint32_t length = width * depth;
  constexpr std::uint32_t subgroups = width / chunk_lanes;
  KW_SHARED Row<T> padded_tile[length + length / chunk_lanes];
  KW_SHARED Maybe<Row<T>> subgroup_totals[subgroups];
  KW_SHARED Maybe<Row<T>> before_tile;
  // The padding puts the runs of neighbouring items in different banks.
  const auto tile = [&](std::uint32_t offset) -> Row<T>& { return padded_tile[offset + offset / 32]; };
  const std::uint32_t item = static_cast<std::uint32_t>(local_id()) % width;
  const std::size_t first = group_id() * length;
  const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(size - first, length));
  const auto own_row = [&](std::uint32_t k) {
    return Maybe<Row<T>>{tile(item * depth + k), item * depth + k < count};
  };

  Row<T> loaded[depth];
  for_each_index<depth>(
      [&](auto k) { source.read(first + std::min<std::uint32_t>(k * width + item, count - 1), loaded[k]); });
  for_each_index<depth>([&](auto k) { tile(k * width + item) = loaded[k]; });
  barrier();

  Maybe<Row<T>> running = own_row(0);
  for (std::uint32_t k = 1; k < depth; ++k) running = join(operation, running, own_row(k));
  running = scan_lanes<true>(operation, running);
  if (subgroup_lane() == chunk_lanes - 1) subgroup_totals[item / chunk_lanes] = running;
  running = {row_of_lane(running.value, (item - 1) % chunk_lanes),
             subgroup_lane() != 0 && item * depth < count};
  barrier();

  const auto fold_subgroups = [&](std::uint32_t end) {
    Maybe<Row<T>> total{};
    for (std::uint32_t k = 0; k < subgroups; ++k)
      total = join(operation, total, {subgroup_totals[k].value, k < end && subgroup_totals[k].is_present});
    return total;
  };
  // The vote shows the compiler that no subgroup parts here.
  if (subgroup_any(item == 0)) {
    const Posts<T> posts{post_words};
    const Maybe<Row<T>> total = fold_subgroups(subgroups);
    if (item == 0) posts.write(group_id(), Posted::own_total, get<0>(total.value));
    const Maybe<Row<T>> before = look_back(source, operation, length, posts);
    if (item == 0) {
      posts.write(group_id(), Posted::running_total, get<0>(join(operation, before, total).value));
      before_tile = before;
    }
  }
  running = join(operation, fold_subgroups(item / chunk_lanes), running);
  barrier();

  running = join(operation, before_tile, running);
  for (std::uint32_t k = 0; k < depth; ++k) {
    const Maybe<Row<T>> row = own_row(k);
    const Maybe<Row<T>> next = join(operation, running, row);
    get<0>(tile(item * depth + k)) =
        is_exclusive ? exclusive_result(operation, initial, running, row) : get<0>(next.value);
    running = next;
  }
  barrier();

  for (std::uint32_t k = 0; k < depth; ++k) {
    if (k * width + item < count) output[first + k * width + item] = get<0>(tile(k * width + item));
  }
}

}  // namespace kw::library
