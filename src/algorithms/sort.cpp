#include "algorithms/sort.hpp"

#include <kernway/algorithms/sort.hpp>

#include "algorithms/checks.hpp"
#include "algorithms/elementwise.hpp"
#include "algorithms/engine/exported.hpp"
#include "algorithms/sorting/radix.hpp"

namespace kw::detail {
namespace {

/// The keys come the least significant first.
void sort_by_each(Work& work, const Columns& rows, std::span<const SortKey> keys) {
  const Rows whole(rows);
  if (whole.size() < 2) return;
  const Columns spare = work.allocate(whole.types(), whole.size());
  for (const SortKey& key : keys)
    (work.style() == Style::chunks ? sort_in_chunks : sort_in_tiles)(work, rows, spare, key);
}

}  // namespace

void sort(Work& work, const Columns& in_place, std::span<const Order> orders) {
  const Rows rows(in_place);
  std::vector<SortKey> keys;
  for (std::size_t i = orders.size(); i-- != 0;)
    keys.push_back({column_picker(rows.types(), i), orders[i] == Order::descending});
  sort_by_each(work, in_place, keys);
}

void sort(const Target& target, const Column& keys, Order order) {
  Work work(target, "sort");
  sort(work, {keys}, {&order, 1});
  work.finish();
}

void sort(const Target& target, const Column& elements, const Function& key, Order order) {
  Work work(target, "sort");
  const SortKey direct{key, order == Order::descending};
  // A sort asks for each key several times, and would lose elements if the answers differed.
  if (!direct.is_users_code() || find_exported(key).is_exact) {
    sort_by_each(work, {elements}, {&direct, 1});
  } else {
    const Column keys = work.allocate(key.result, elements.size());
    write_rows(work, Rows(elements).mapped({key}), {keys});
    // A key that faults then leaves the elements as they were.
    work.finish();
    sort(work, {keys, elements}, {&order, 1});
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
