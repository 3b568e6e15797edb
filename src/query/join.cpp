#include "query/join.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "algorithms/compact.hpp"
#include "algorithms/permute.hpp"
#include "algorithms/reduce.hpp"
#include "algorithms/scan.hpp"
#include "base/rounding.hpp"
#include "query/group_tables.hpp"
#include "query/join_index.hpp"
#include "query/result_size.hpp"
#include "query/walkers.hpp"

namespace kw::detail {
namespace {

// To index a row costs several times as much as to look one up.
constexpr std::uint64_t lopsided_ratio = 8;
constexpr std::uint64_t fewest_rows_to_thin = 1U << 16U;

HugeCount count_result(Work& work, const Matches& matches) {
  Function widen = column_picker({&matches.copies.type, 1}, 0);
  widen.result = element_type_of<std::uint64_t>();
  const Rows copies = Rows(matches.copies).mapped({widen});
  const Function plus = operator_on(Function::Kind::plus, widen.result);
  const std::uint64_t rows_without_overflow = std::numeric_limits<std::uint64_t>::max() / matches.most_copies;
  HugeCount total = 0;
  for (std::uint64_t first = 0; first < copies.size();) {
    const Rows part = copies.view(first, std::min(rows_without_overflow, copies.size() - first));
    total += reduce(work, part, plus).value.value().as<std::uint64_t>();
    first += part.size();
  }
  return total;
}

/// In place, if the total fits.
Column into_offsets(Work& work, const Column& copies, std::uint64_t total) {
  const ElementType needed = position_type(total);
  Column offsets = needed.size <= copies.type.size ? copies : work.allocate(needed, copies.size());
  exclusive_sum(work, Rows(copies), offsets);
  return offsets;
}

Columns marked_rows(Work& work, const Rows& rows, const Column& marks) {
  const Rows numbered = Rows(marks).numbered();
  const Column kept =
      compact(work, numbered.filtered(column_picker(numbered.types(), 0)).picked(1, 1)).front();
  return ResultSize{kept.size(), rows.types()}.make_if_it_fits(work, [&] {
    Columns result = work.allocate(rows.types(), kept.size());
    gather(work, rows.unfiltered(), kept, result);
    return result;
  });
}

std::vector<ElementType> pair_types(const Rows& left, const JoinIndex& index) {
  std::vector<ElementType> types = left.types();
  for (const Column& column : index.values()) types.push_back(column.type);
  return types;
}

Columns write_pairs(Work& work, const Rows& left, const JoinIndex& index, const Matches& matches,
                    std::uint64_t size) {
  Columns result = work.allocate(pair_types(left, index), size);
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

/// The rows of `left`, each with the index's values for each match of its keys.
Columns matched_pairs(Work& work, const JoinIndex& index, const Rows& keys, const Rows& left,
                      std::span<const ElementType> later_copies) {
  const Matches matches = index.find(work, keys);
  ResultSize size{count_result(work, matches), pair_types(left, index)};
  size.types.insert(size.types.end(), later_copies.begin(), later_copies.end());
  return size.make_if_it_fits(
      work, [&] { return write_pairs(work, left, index, matches, static_cast<std::uint64_t>(size.rows)); });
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
    const JoinIndex index(work, right_side, key_count);
    const Rows keys = left_side.picked(0, key_count);
    const Rows others = left_side.picked(key_count, left.types().size() - key_count);
    if (kind == JoinKind::inner) return matched_pairs(work, index, keys, others, later_copies);
    return marked_rows(work, others, index.mark(work, kind, keys));
  };
  // A compaction settles which rows pass, so that a replay finds as many pairs as were counted.
  if (kind == JoinKind::inner && left.is_filtered() && work.may_replay_elsewhere())
    return join(work, kind, Rows(compact(work, left)), right, key_count, later_copies);
  const Rows large = kind == JoinKind::inner ? right : without_most_repeats(work, right.picked(0, key_count));
  if (large.size() < fewest_rows_to_thin || large.size() / lopsided_ratio <= left.size())
    return join_sides(left, large);

  // Only right rows that have a match are indexed. The left is stored, so both steps see the same keys.
  const Rows small(compact(work, left));
  const JoinIndex index(work, small.picked(0, key_count), key_count);
  return join_sides(
      small, Rows(marked_rows(work, large, index.mark(work, JoinKind::semi, large.picked(0, key_count)))));
}

}  // namespace kw::detail
