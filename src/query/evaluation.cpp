#include "query/evaluation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "algorithms/compact.hpp"
#include "algorithms/reduce.hpp"
#include "algorithms/sort.hpp"
#include "algorithms/top_k.hpp"
#include "query/distinct.hpp"
#include "query/grouping.hpp"
#include "query/join.hpp"

namespace kw::detail {
namespace {

// A kernel's compile time and its parameters grow with each step.
constexpr std::size_t max_fused_steps = 32;
// About as long to read as a launch and its answer take on a GPU.
constexpr std::size_t first_stretch = std::size_t{1} << 18;

std::uint64_t saturated_sum(std::uint64_t a, std::uint64_t b) { return a + std::min(b, all_rows - a); }

/// The keys, and then every column.
Rows behind_keys(const Rows& rows, Functions keys) {
  for (std::size_t column = 0; column < rows.types().size(); ++column)
    keys.push_back(column_picker(rows.types(), column));
  return rows.mapped(std::move(keys));
}

/// Every scalar column, and every word of a struct.
Functions whole_row_keys(std::span<const ElementType> types) {
  Functions keys;
  for (std::size_t column = 0; column < types.size(); ++column) {
    Function key = column_picker(types, column);
    if (types[column].kind != ElementType::Kind::aggregate) {
      keys.push_back(key);
      continue;
    }
    key.kind = Function::Kind::member;
    for (; key.offset < types[column].size; key.offset += key.member.size) {
      const std::size_t word =
          std::bit_floor(std::min(types[column].size - key.offset, sizeof(std::uint64_t)));
      key.result = key.member = {ElementType::Kind::unsigned_integer, word, word};
      keys.push_back(key);
    }
  }
  return keys;
}

bool is_plain_column(const Function& function, std::size_t column) {
  return function.kind == Function::Kind::column && function.argument == column &&
         function.result == function.member;
}

/// The left column that has the same bits in every row of the result. Equal floats may differ in theirs.
std::optional<std::size_t> left_twin_of(const PlanNode::Join& join, std::size_t right_column) {
  for (std::size_t key = 0; key < join.left_keys.size(); ++key) {
    const Function& left = join.left_keys[key];
    if (is_integer(left.result) && is_plain_column(left, left.argument) &&
        is_plain_column(join.right_keys[key], right_column))
      return left.argument;
  }
  return std::nullopt;
}

class Evaluator {
 public:
  Evaluator(Work& work, const PlanNode& node, const Demand& demand)
      : work_(work), node_(node), demand_(demand) {}

  Evaluated operator()(const PlanNode::From& from) const { return {from.rows}; }

  Evaluated operator()(const PlanNode::Where& where) const {
    Evaluated result = fusible_input({.is_ordered = demand_.is_ordered});
    result.rows = result.rows.filtered(where.predicate);
    return result;
  }

  Evaluated operator()(const PlanNode::Select& select) const {
    Evaluated result = fusible_input(demand_);
    result.rows = result.rows.mapped(select.functions);
    return result;
  }

  Evaluated operator()(const PlanNode::Window& window) const {
    const std::uint64_t count = std::min(window.count, demand_.limit);
    const std::uint64_t end = saturated_sum(window.first, count);
    const Evaluated given = input({.limit = end}, window.first == 0 ? "take" : "skip");
    const Rows& rows = given.rows;
    if (rows.is_filtered()) {
      const std::size_t size = end < rows.size() / 2 ? prefix_with(work_, rows, end).size : rows.size();
      return temporary(compact(work_, rows.view(0, size), window.first, count));
    }
    const std::size_t first = std::min<std::uint64_t>(window.first, rows.size());
    const std::size_t size = std::min<std::uint64_t>(count, rows.size() - first);
    // A result that is a view would keep the rest alive.
    return {rows.view(first, size), given.is_temporary && size == rows.size()};
  }

  Evaluated operator()(const PlanNode::OrderBy& order_by) const {
    if (!demand_.is_ordered) return evaluate(work_, *node_.input, demand_);
    const Evaluated given = input({}, "order_by");

    // A column that is a key does not travel a second time.
    Functions functions = order_by.keys;
    std::vector<std::size_t> places;
    for (std::size_t column = 0; column < given.rows.types().size(); ++column) {
      const auto found =
          std::ranges::find_if(functions, [&](const Function& key) { return is_plain_column(key, column); });
      places.push_back(static_cast<std::size_t>(found - functions.begin()));
      if (found == functions.end()) functions.push_back(column_picker(given.rows.types(), column));
    }
    const Rows keyed = given.rows.mapped(std::move(functions));

    Columns sorted;
    if (demand_.limit < keyed.size()) {
      sorted = top_k(work_, keyed, order_by.orders, demand_.limit);
    } else {
      sorted = store(work_, {keyed, given.is_temporary});
      sort(work_, sorted, order_by.orders);
    }
    Columns columns;
    for (const std::size_t place : places) columns.push_back(sorted[place]);
    return temporary(std::move(columns));
  }

  Evaluated operator()(const PlanNode::Distinct& wanted) const {
    const Rows rows = input({}, "distinct").rows;
    const Functions keys = wanted.keys.empty() ? whole_row_keys(rows.types()) : wanted.keys;
    return temporary(distinct(work_, behind_keys(rows, keys), keys.size()));
  }

  Evaluated operator()(const PlanNode::GroupBy& group_by) const {
    const Rows rows = input({.is_ordered = false}, "group_by").rows;
    Functions functions = group_by.keys;
    Functions operations;
    for (const Aggregate& aggregate : group_by.aggregates) {
      if (aggregate.kind == Aggregate::Kind::count) continue;
      functions.push_back(aggregate.value);
      operations.push_back(operation_of(aggregate));
    }
    const Columns groups = group(work_, rows.mapped(std::move(functions)), group_by.keys.size(), operations);

    auto folded = groups.begin() + std::ssize(group_by.keys);
    Columns columns(groups.begin(), folded);
    for (const Aggregate& aggregate : group_by.aggregates) {
      columns.push_back(aggregate.kind == Aggregate::Kind::count ? groups.back() : *folded++);
      if (aggregate.kind == Aggregate::Kind::average)
        columns.back() = averages(columns.back(), groups.back());
    }
    return temporary(std::move(columns));
  }

  Evaluated operator()(const PlanNode::Join& wanted) const {
    const bool is_inner = wanted.kind == JoinKind::inner;
    const Rows right = evaluate(work_, *wanted.right, {.is_ordered = is_inner && demand_.is_ordered}).rows;
    constexpr std::array names{"join", "semi_join", "anti_join"};
    const Rows left =
        input({.is_ordered = demand_.is_ordered}, names.at(static_cast<std::size_t>(wanted.kind))).rows;
    const std::size_t key_count = wanted.left_keys.size();
    const std::size_t right_width = is_inner ? right.types().size() : 0;

    // A right column that equals a left one does not travel.
    Functions right_columns = wanted.right_keys;
    std::vector<ElementType> twins;
    std::vector<std::size_t> places;
    for (std::size_t column = 0; column < right_width; ++column) {
      const std::optional<std::size_t> twin = left_twin_of(wanted, column);
      places.push_back(twin.value_or(left.types().size() + right_columns.size() - key_count));
      if (twin) {
        twins.push_back(right.types()[column]);
      } else {
        right_columns.push_back(column_picker(right.types(), column));
      }
    }
    const Columns joined = join(work_, wanted.kind, behind_keys(left, wanted.left_keys),
                                right.mapped(right_columns), key_count, twins);
    Columns columns(joined.begin(), joined.begin() + std::ssize(left.types()));
    for (const std::size_t place : places) columns.push_back(joined[place]);
    return temporary(std::move(columns));
  }

 private:
  static Evaluated temporary(Columns columns) { return {Rows(std::move(columns)), true}; }

  /// Evaluates it, and then begins the stage that reads it.
  [[nodiscard]] Evaluated input(const Demand& demand, std::string_view stage) const {
    Evaluated given = evaluate(work_, *node_.input, demand);
    work_.begin_stage(stage);
    return given;
  }

  [[nodiscard]] Evaluated fusible_input(const Demand& demand) const {
    const Evaluated given = input(demand, "where and select");
    return given.rows.steps().size() < max_fused_steps ? given : temporary(store(work_, given));
  }

  [[nodiscard]] Column averages(const Column& sums, const Column& counts) const {
    const Column result = work_.allocate<double>(sums.size());
    work_.launch({"query/kernels/average.hpp", "divide_by_counts", MathMode::strict}, sums.size(),
                 {sums, counts, writable(result)});
    return result;
  }

  Work& work_;
  const PlanNode& node_;
  const Demand& demand_;
};

}  // namespace

Evaluated evaluate(Work& work, const PlanNode& node, const Demand& demand) {
  return std::visit(Evaluator(work, node, demand), node.what);
}

Columns store(Work& work, const Evaluated& evaluated) {
  Columns columns = evaluated.rows.stored_columns();
  if (columns.empty() || !evaluated.is_temporary) return compact(work, evaluated.rows);
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    if (std::any_of(columns.begin(), column,
                    [&](const Column& earlier) { return overlap(earlier, *column); }))
      *column = compact(work, Rows(*column)).front();
  }
  return columns;
}

Prefix prefix_with(Work& work, const Rows& rows, std::uint64_t count) {
  Prefix prefix;
  while (prefix.passing < count && prefix.size < rows.size()) {
    const std::size_t stretch = std::min(first_stretch + (3 * prefix.size), rows.size() - prefix.size);
    prefix.passing += count_rows(work, rows.view(prefix.size, stretch));
    prefix.size += stretch;
  }
  return prefix;
}

Function operation_of(const Aggregate& aggregate) {
  const Function::Kind kind = aggregate.kind == Aggregate::Kind::min   ? Function::Kind::minimum
                              : aggregate.kind == Aggregate::Kind::max ? Function::Kind::maximum
                                                                       : Function::Kind::plus;
  return operator_on(kind, aggregate.value.result);
}

}  // namespace kw::detail
