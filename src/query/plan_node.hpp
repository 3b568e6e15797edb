#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <variant>
#include <vector>

#include <kernway/query/plan.hpp>

#include "algorithms/engine/rows.hpp"

namespace kw::detail {

inline constexpr std::uint64_t all_rows = std::numeric_limits<std::uint64_t>::max();

/// One operator of a query. Nodes never change, so queries share them.
struct PlanNode {
  struct From {
    Rows rows;
  };
  struct Where {
    Function predicate;
  };
  struct Select {
    Functions functions;
  };
  struct Window {
    std::uint64_t first = 0;
    std::uint64_t count = all_rows;
  };
  struct OrderBy {
    Functions keys;
    std::vector<Order> orders;
  };
  struct Distinct {
    Functions keys;
  };
  struct GroupBy {
    Functions keys;
    std::vector<Aggregate> aggregates;
  };
  struct Join {
    JoinKind kind;
    std::shared_ptr<const PlanNode> right;
    Functions left_keys;
    Functions right_keys;
  };
  using Operator = std::variant<From, Where, Select, Window, OrderBy, Distinct, GroupBy, Join>;

  Operator what;
  std::shared_ptr<const PlanNode> input{};
  /// How many operators a run evaluates. One that both sides of a join use counts twice.
  std::size_t size = 1;
};

}  // namespace kw::detail
