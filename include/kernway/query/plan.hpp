// A query without its types, as kw::Query hands it to the library. Not for direct use.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <kernway/algorithms/function.hpp>
#include <kernway/algorithms/order.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw::detail {

struct PlanNode;

using Functions = std::vector<Function>;

enum class JoinKind : std::uint8_t { inner, semi, anti };

struct Aggregate {
  enum class Kind : std::uint8_t { count, sum, min, max, average };

  Kind kind = Kind::count;
  /// Gives a row's value in the type that is accumulated. A count has none.
  Function value{};
};

class Plan {
 public:
  Plan(const Target& target, std::vector<Column> columns);
  /// Moving copies, so that no query is ever empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Plan on(const Target& target) const { return {target, node_}; }

  [[nodiscard]] Plan where(Function predicate) const;
  [[nodiscard]] Plan select(Functions functions) const;
  [[nodiscard]] Plan take(std::uint64_t count) const;
  [[nodiscard]] Plan skip(std::uint64_t count) const;
  [[nodiscard]] Plan order_by(Function key, Order order) const;
  /// Only directly after order_by or then_by.
  [[nodiscard]] Plan then_by(Function key, Order order) const;
  /// Without keys it compares whole rows, and structs by their bytes.
  [[nodiscard]] Plan distinct(Functions keys) const;
  [[nodiscard]] Plan group_by(Functions keys, std::vector<Aggregate> aggregates) const;
  [[nodiscard]] Plan join(JoinKind kind, const Plan& right, Functions left_keys, Functions right_keys) const;

  /// The result, in new buffers.
  [[nodiscard]] std::vector<Column> run() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] bool any() const;
  [[nodiscard]] bool all(Function predicate) const;
  /// These three give nothing if there are no rows, but a sum may then give zero.
  [[nodiscard]] std::optional<Value> fold(const Function& value, const Function& operation) const;
  [[nodiscard]] std::optional<Value> fold(const Aggregate& sum_min_or_max) const;
  [[nodiscard]] std::optional<double> average(const Function& value) const;

 private:
  Plan(const Target& target, std::shared_ptr<const PlanNode> node)
      : target_(target), node_(std::move(node)) {}

  Target target_;
  std::shared_ptr<const PlanNode> node_;
};

}  // namespace kw::detail
