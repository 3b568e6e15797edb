#include "query/grouping.hpp"

#include <cstdint>
#include <optional>
#include <vector>

#include "algorithms/compact.hpp"
#include "algorithms/scan.hpp"
#include "algorithms/sort.hpp"
#include "base/rounding.hpp"
#include "query/group_tables.hpp"
#include "query/walkers.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view grouping_kernels = "query/kernels/grouping.hpp";
constexpr std::uint64_t carry_fan_in = 32;

/// `operations` ends with that of the counts, whether or not `values` has any.
Columns fold_sorted(Work& work, const Columns& keys, const Columns& values,
                    std::span<const Function> operations) {
  const std::uint64_t size = keys.front().size();
  const std::uint64_t length = stretch_length(work);
  const std::uint64_t walkers = divide_up(size, length);
  const LaunchShape shape = walkers_shape(work, walkers);

  const Column groups_before = work.allocate<std::uint64_t>(walkers + 1);
  work.launch({grouping_kernels, "count_runs"}, shape,
              {walks_alone(work), length, size, keys, writable(groups_before)});
  exclusive_sum(work, Rows(groups_before), groups_before);
  const auto group_count = work.read(groups_before, walkers).as<std::uint64_t>();

  std::vector<ElementType> total_types;
  for (const Function& operation : operations) total_types.push_back(operation.result);
  Columns groups = work.allocate(Rows(keys).types(), group_count);
  const Columns totals = work.allocate(total_types, group_count);
  const Columns carries = work.allocate(total_types, walkers);
  work.launch({grouping_kernels, "fold_runs"}, shape,
              {walks_alone(work), length, size, keys, values, operations, groups_before, writable(groups),
               writable(totals), writable(carries)});
  for (std::uint64_t stride = 1; stride < walkers; stride *= carry_fan_in) {
    work.launch(
        {grouping_kernels, "fold_carries"}, divide_up(walkers, stride * carry_fan_in),
        {stride, carry_fan_in, walkers, operations, groups_before, writable(totals), writable(carries)});
  }
  groups.insert(groups.end(), totals.begin(), totals.end());
  return groups;
}

}  // namespace

Columns group(Work& work, const Rows& rows, std::size_t key_count, std::span<const Function> operations) {
  const std::optional<Columns> folded = fold_in_tables(work, rows, key_count, operations);
  const Columns columns = folded ? *folded : compact(work, rows);
  sort(work, columns, std::vector(key_count, Order::ascending));

  std::vector<Function> with_count(operations.begin(), operations.end());
  with_count.push_back(operator_on(Function::Kind::plus, element_type_of<std::uint64_t>()));
  const auto first_value = columns.begin() + static_cast<std::ptrdiff_t>(key_count);
  return fold_sorted(work, {columns.begin(), first_value}, {first_value, columns.end()}, with_count);
}

}  // namespace kw::detail
