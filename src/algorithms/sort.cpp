#include "algorithms/sort.hpp"

#include <algorithm>

#include <kernway/algorithms/sort.hpp>

#include "algorithms/checks.hpp"
#include "algorithms/elementwise.hpp"
#include "algorithms/engine/exported.hpp"
#include "algorithms/permute.hpp"
#include "algorithms/sorting/radix.hpp"

namespace kw::detail {
namespace {

void sort_by(Work& work, const Columns& rows, const Columns& spare, const SortKey& key) {
  (work.style() == Style::chunks ? sort_in_chunks : sort_in_tiles)(work, rows, spare, key);
}

/// Each key in turn goes to the front, the least significant first, so that keys of one type share kernels.
void sort_directly(Work& work, Columns rows, std::span<const Order> orders) {
  if (rows.front().size() < 2) return;
  Columns spare = work.allocate(Rows(rows).types(), rows.front().size());
  for (std::size_t i = orders.size(); i-- != 0;) {
    const auto swap_with_first = [&] {
      std::swap(rows.front(), rows[i]);
      std::swap(spare.front(), spare[i]);
    };
    swap_with_first();
    sort_by(work, rows, spare, {column_picker(Rows(rows).types(), 0), orders[i] == Order::descending});
    swap_with_first();
  }
}

/// Gives the index of each row of the sorted keys.
Column sorted_indices(Work& work, const Rows& keys, std::span<const Order> orders) {
  const Rows numbered = keys.numbered();
  const Columns stored = work.allocate(numbered.types(), keys.size());
  write_rows(work, numbered, stored);
  sort_directly(work, stored, orders);
  // This frees the keys, and after a key has faulted nothing writes to the caller's rows.
  work.finish();
  return stored.back();
}

void sort_through_indices(Work& work, const Columns& rows, const Rows& keys, std::span<const Order> orders) {
  if (keys.size() < 2) return;
  const Column indices = sorted_indices(work, keys, orders);
  const Columns sorted = work.allocate(Rows(rows).types(), keys.size());
  gather(work, Rows(rows), indices, sorted);
  write_rows(work, Rows(sorted), rows);
}

/// Whether it pays to move each row only twice. The indices then take at most a tenth more memory.
bool are_wide(const Columns& rows, const Rows& keys) {
  const std::size_t index_bytes = position_type(keys.size()).size;
  std::size_t key_bytes = 0;
  for (const ElementType& type : keys.types()) key_bytes += type.size;
  return row_bytes(rows) >= std::max(12 * index_bytes, 2 * (key_bytes + index_bytes));
}

}  // namespace

void sort(Work& work, const Columns& in_place, std::span<const Order> orders) {
  if (orders.empty()) return;
  const Rows keys = Rows(in_place).picked(0, orders.size());
  if (are_wide(in_place, keys)) return sort_through_indices(work, in_place, keys, orders);
  sort_directly(work, in_place, orders);
}

void sort(const Target& target, const Column& keys, Order order) {
  Work work(target, "sort");
  sort(work, {keys}, {&order, 1});
  work.finish();
}

void sort(const Target& target, const Column& elements, const Function& key, Order order) {
  Work work(target, "sort");
  const SortKey direct{key, order == Order::descending};
  const Rows keys = Rows(elements).mapped({key});
  // A direct sort asks for each key several times, and would lose elements if the answers differed.
  const bool may_differ =
      key.kind == Function::Kind::text || (direct.is_users_code() && !find_exported(key).is_exact);
  if (are_wide({elements}, keys) || may_differ) {
    sort_through_indices(work, {elements}, keys, {&order, 1});
  } else if (elements.size() >= 2) {
    sort_by(work, {elements}, {work.allocate(elements.type, elements.size())}, direct);
  }
  work.finish();
}

void sort_by_key(const Target& target, const Column& keys, const Column& values, Order order) {
  Work work(target, "sort_by_key");
  require_same_size(work, "the buffer of keys", keys, "the buffer of values", values);
  if (overlap(keys, values)) work.refuse("the keys overlap the values");
  sort(work, {keys, values}, {&order, 1});
  work.finish();
}

}  // namespace kw::detail
