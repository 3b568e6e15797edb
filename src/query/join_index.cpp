#include "query/join_index.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>
#include <vector>

#include "algorithms/compact.hpp"
#include "algorithms/reduce.hpp"
#include "algorithms/sort.hpp"

namespace kw::detail {
namespace {

constexpr std::uint64_t most_direct_buckets_per_row = 4;

Value extreme(Work& work, const Column& column, Function::Kind kind) {
  return reduce(work, Rows(column), operator_on(kind, column.type)).value.value();
}

/// Of two integers, signed or not.
std::uint64_t distance(const Value& low, const Value& high) {
  const std::uint64_t mask = std::numeric_limits<std::uint64_t>::max() >> (64 - 8 * low.type.size);
  return (high.as<std::uint64_t>() - low.as<std::uint64_t>()) & mask;
}

}  // namespace

JoinIndex::JoinIndex(Work& work, const Rows& rows, std::size_t key_count) {
  Columns columns = compact(work, rows);
  const auto first_value = columns.begin() + static_cast<std::ptrdiff_t>(key_count);
  entries_.assign(columns.begin(), first_value);
  values_.assign(first_value, columns.end());

  const std::uint64_t buckets = choose_buckets(work, entries_);
  const Column codes = work.allocate<std::uint64_t>(size());
  work.launch({join_kernels, "encode_keys"}, size(), {entries_, is_direct_, lowest_, writable(codes)});
  columns.front() = entries_.front() = codes;
  sort(work, columns, std::vector(key_count, Order::ascending));

  bounds_ = work.allocate(position_type(size()), 2 * (buckets + 1));
  const Column has_repeats = work.allocate<std::uint32_t>(1);
  work.launch({join_kernels, "bound_buckets"}, size(),
              {codes, shift_, writable(bounds_), writable(has_repeats)});
  has_repeats_ = work.read(has_repeats).as<std::uint32_t>() != 0;
}

std::uint64_t JoinIndex::choose_buckets(Work& work, const Columns& keys) {
  const Column& first = keys.front();
  lowest_ = {first.type, std::string(first.type.size, '\0')};
  if (keys.size() == 1 && is_integer(first.type) && size() != 0) {
    lowest_ = extreme(work, first, Function::Kind::minimum);
    const std::uint64_t range = distance(lowest_, extreme(work, first, Function::Kind::maximum));
    is_direct_ = range / most_direct_buckets_per_row < size();
    if (is_direct_) return range + 1;
  }
  const std::uint64_t buckets = std::bit_ceil<std::uint64_t>(std::max<std::size_t>(size(), 2));
  shift_ = 64 - std::countr_zero(buckets);
  return buckets;
}

Matches JoinIndex::find(Work& work, const Rows& keys) const {
  Matches matches{work.allocate(bounds_.type, keys.size()), work.allocate(bounds_.type, keys.size() + 1),
                  has_repeats_ ? size() : 1};
  look_up(work, keys, matches, 0);
  return matches;
}

Column JoinIndex::mark(Work& work, JoinKind kind, const Rows& keys) const {
  const std::uint64_t if_matched = kind == JoinKind::semi ? 1 : 0;
  Column marks = work.allocate<bool>(keys.size());
  look_up(work, keys, {work.allocate(bounds_.type, 0), marks, if_matched}, 1 - if_matched);
  return marks;
}

void JoinIndex::look_up(Work& work, const Rows& keys, const Matches& matches,
                        std::uint64_t copies_if_unmatched) const {
  work.launch({join_kernels, "find_matches"}, keys.size(),
              {keys, entries_, is_direct_, lowest_, shift_, bounds_, matches.most_copies, copies_if_unmatched,
               writable(matches.firsts), writable(matches.copies)});
}

}  // namespace kw::detail
