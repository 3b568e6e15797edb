// Builds plans. terminals.cpp runs them.
#include <kernway/query/plan.hpp>

#include <fmt/format.h>

#include "query/plan_node.hpp"

namespace kw::detail {
namespace {

// Bounds the stack, and the work of a query that is joined with itself again and again.
constexpr std::size_t max_operators = 256;

std::shared_ptr<const PlanNode> node_after(const std::shared_ptr<const PlanNode>& input,
                                           PlanNode::Operator what) {
  const auto* join = std::get_if<PlanNode::Join>(&what);
  const std::size_t size = 1 + input->size + (join == nullptr ? 0 : join->right->size);
  if (size > max_operators) {
    throw Error(fmt::format("a query has at most {} operators; store a part of this one with to_buffers",
                            max_operators));
  }
  return std::make_shared<PlanNode>(PlanNode{std::move(what), input, size});
}

}  // namespace

Plan::Plan(const Target& target, std::vector<Column> columns)
    : Plan(target, std::make_shared<PlanNode>(PlanNode{PlanNode::From{Rows(std::move(columns))}})) {}

Plan Plan::where(Function predicate) const {
  return {target_, node_after(node_, PlanNode::Where{std::move(predicate)})};
}

Plan Plan::select(Functions functions) const {
  return {target_, node_after(node_, PlanNode::Select{std::move(functions)})};
}

Plan Plan::take(std::uint64_t count) const {
  return {target_, node_after(node_, PlanNode::Window{.count = count})};
}

Plan Plan::skip(std::uint64_t count) const {
  return {target_, node_after(node_, PlanNode::Window{.first = count})};
}

Plan Plan::order_by(Function key, Order order) const {
  return {target_, node_after(node_, PlanNode::OrderBy{{std::move(key)}, {order}})};
}

Plan Plan::then_by(Function key, Order order) const {
  const auto* earlier = std::get_if<PlanNode::OrderBy>(&node_->what);
  if (earlier == nullptr) throw Error("then_by must follow order_by");
  PlanNode::OrderBy longer = *earlier;
  longer.keys.push_back(std::move(key));
  longer.orders.push_back(order);
  return {target_, node_after(node_->input, std::move(longer))};
}

Plan Plan::distinct(Functions keys) const {
  return {target_, node_after(node_, PlanNode::Distinct{std::move(keys)})};
}

Plan Plan::group_by(Functions keys, std::vector<Aggregate> aggregates) const {
  return {target_, node_after(node_, PlanNode::GroupBy{std::move(keys), std::move(aggregates)})};
}

Plan Plan::join(JoinKind kind, const Plan& right, Functions left_keys, Functions right_keys) const {
  return {target_,
          node_after(node_, PlanNode::Join{kind, right.node_, std::move(left_keys), std::move(right_keys)})};
}

}  // namespace kw::detail
