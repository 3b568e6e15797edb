#include "query/join.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "algorithms/compact.hpp"
#include "algorithms/reduce.hpp"
#include "algorithms/scan.hpp"
#include "base/rounding.hpp"
#include "providers/cpu/host.hpp"
#include "query/group_tables.hpp"
#include "query/join_index.hpp"
#include "query/walkers.hpp"

namespace kw::detail {
namespace {

// Two sides of 2^32 rows can already give more than 64 bits hold.
using Count = __uint128_t;

// To index a row costs several times as much as to look one up.
constexpr std::uint64_t lopsided_ratio = 8;
constexpr std::uint64_t fewest_rows_to_thin = 1U << 16U;

Count count_result(Work& work, const Matches& matches) {
  Function widen = column_picker({&matches.copies.type, 1}, 0);
  widen.result = element_type_of<std::uint64_t>();
  const Rows copies = Rows(matches.copies).mapped({widen});
  const Function plus = operator_on(Function::Kind::plus, widen.result);
  const std::uint64_t rows_without_overflow = std::numeric_limits<std::uint64_t>::max() / matches.most_copies;
  Count total = 0;
  for (std::uint64_t first = 0; first < copies.size();) {
    const Rows part = copies.view(first, std::min(rows_without_overflow, copies.size() - first));
    total += reduce(work, part, plus).value.value().as<std::uint64_t>();
    first += part.size();
  }
  return total;
}

/// The host promises memory that it lacks, and kills the process that touches it, so allocating is no test.
void check_room(const Work& work, Count rows, std::span<const ElementType> types) {
  Count bytes = 0;
  Count largest = 0;
  for (const ElementType& type : types) {
    bytes += rows * type.size;
    largest = std::max(largest, rows * type.size);
  }
  const auto check = [&](Count needed, std::uint64_t limit, std::string_view what) {
    if (needed <= limit) return;
    throw OutOfMemoryError(fmt::format(
        "{}: the result would have {} rows and take {} bytes, but {} {} bytes; filter the sides or "
        "remove repeated keys first",
        work.stage(), rows, bytes, what, limit));
  };
  const DeviceCapabilities& device = work.capabilities();
  // A bridge keeps copies on the host, and takes the next device if one has no room.
  if (work.is_bridged() || device.device_type == DeviceType::cpu || device.supports_unified_memory()) {
    check(bytes, providers::cpu::available_memory().value_or(providers::cpu::usable_memory()),
          "the host's free memory is");
  }
  if (work.is_bridged()) return;
  check(bytes, device.global_memory_size, "the device's memory is");
  check(largest, device.max_memory_allocation_size, "a buffer on the device holds at most");
}

/// In place, if the total fits.
Column into_offsets(Work& work, const Column& copies, std::uint64_t total) {
  const ElementType needed = position_type(total);
  Column offsets = needed.size <= copies.type.size ? copies : work.allocate(needed, copies.size());
  exclusive_sum(work, Rows(copies), offsets);
  return offsets;
}

/// The rows of `left`, each with the index's values for each match that `kind` gives its keys.
Columns join_with(Work& work, JoinKind kind, const JoinIndex& index, const Rows& keys, const Rows& left,
                  std::span<const ElementType> later_copies = {}) {
  const Matches matches = index.find(work, kind, keys);
  const Count total = count_result(work, matches);
  std::vector<ElementType> types = left.types();
  for (const Column& column : index.values()) types.push_back(column.type);
  std::vector<ElementType> with_copies = types;
  with_copies.insert(with_copies.end(), later_copies.begin(), later_copies.end());
  check_room(work, total, with_copies);

  const auto size = static_cast<std::uint64_t>(total);
  Columns result = work.allocate(types, size);
  if (size == 0) return result;
  const auto first_right = result.begin() + std::ssize(left.types());
  const Operand left_outputs = writable(Columns(result.begin(), first_right));
  const Operand right_outputs = writable(Columns(first_right, result.end()));

  const bool is_one_to_one = matches.most_copies == 1 && size == left.size();
  const Column offsets =
      is_one_to_one ? work.allocate(matches.copies.type, 0) : into_offsets(work, matches.copies, size);
  if (matches.most_copies == 1) {
    work.launch({join_kernels, "write_single_matches"}, left.size(),
                {left.unfiltered(), index.values(), matches.firsts, offsets, left_outputs, right_outputs});
  } else {
    const std::uint64_t steps = left.size() + size;
    const std::uint64_t length = stretch_length(work);
    work.launch({join_kernels, "write_matches"}, walkers_shape(work, divide_up(steps, length)),
                {walks_alone(work), length, steps, left.unfiltered(), index.values(), matches.firsts, offsets,
                 left_outputs, right_outputs});
  }
  return result;
}

/// The same keys, with fewer repeats where that is cheap.
Rows without_most_repeats(Work& work, const Rows& keys) {
  if (keys.size() < fewest_rows_to_thin) return keys;
  const std::optional<Columns> folded = fold_in_tables(work, keys, keys.types().size(), {});
  return folded ? Rows(*folded).picked(0, keys.types().size()) : keys;
}

}  // namespace

Columns join(Work& work, JoinKind kind, const Rows& left, const Rows& right, std::size_t key_count,
             std::span<const ElementType> later_copies) {
  const auto join_sides = [&](const Rows& left_side, const Rows& right_side) {
    return join_with(work, kind, JoinIndex(work, right_side, key_count), left_side.picked(0, key_count),
                     left_side.picked(key_count, left.types().size() - key_count), later_copies);
  };
  const Rows large = kind == JoinKind::inner ? right : without_most_repeats(work, right.picked(0, key_count));
  if (large.size() < fewest_rows_to_thin || large.size() / lopsided_ratio <= left.size())
    return join_sides(left, large);

  // Only the right rows that have a match are indexed. The left is stored, so that both steps see the same
  // keys.
  const Rows small(compact(work, left));
  const Columns matched =
      join_with(work, JoinKind::semi, JoinIndex(work, small.picked(0, key_count), key_count),
                large.picked(0, key_count), large);
  return join_sides(small, Rows(matched));
}

}  // namespace kw::detail
