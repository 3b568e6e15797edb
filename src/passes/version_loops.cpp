#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/ranges.hpp"
#include "passes/subgroups.hpp"

namespace kw::passes {
namespace {

using namespace ir;

constexpr std::size_t max_versioned_ops = 400;

/// Moves out what the first iteration does before anything else, if every iteration does the same.
void hoist_loop_heads(Region& region) {
  Region result;
  for (Op& op : region) {
    for (Region& inner : op.regions) hoist_loop_heads(inner);
    if (op.code == Opcode::loop) {
      bool memory_changes = false;
      for_each_op(op.regions[0], [&](const Op& inner) {
        memory_changes |= (has(inner.code, has_effect) && !is_check(inner.code)) || inner.access.is_volatile;
      });
      std::set<Value> varying(op.parameters.begin(), op.parameters.end());
      Region body;
      bool is_at_head = true;
      for (Op& inner : op.regions[0]) {
        const bool can_move =
            has(inner.code, pure) || is_check(inner.code) || (inner.code == Opcode::load && !memory_changes);
        const bool moves = is_at_head && can_move &&
                           std::ranges::none_of(inner.operands, [&](Value v) { return varying.contains(v); });
        if (!moves) varying.insert(inner.results.begin(), inner.results.end());
        is_at_head = is_at_head && (moves || has(inner.code, pure));
        (moves ? result : body).push_back(std::move(inner));
      }
      op.regions[0] = std::move(body);
    }
    result.push_back(std::move(op));
  }
  region = std::move(result);
}

class Cloner {
 public:
  Cloner(Builder& builder, const std::set<const Op*>& left_out) : builder_(builder), left_out_(left_out) {}

  Op clone(const Op& op) {
    Op copy = without_regions(op);
    for (Value& operand : copy.operands) operand = values_.try_emplace(operand, operand).first->second;
    for (std::vector<Value>* defined : {&copy.results, &copy.parameters}) {
      for (Value& value : *defined) value = values_[value] = builder_.new_value(builder_.type_of(value));
    }
    if (!op.regions.empty()) labels_[op.label] = builder_.new_label();
    if (has(op.code, has_label) && labels_.contains(op.label)) copy.label = labels_[op.label];
    for (const Region& region : op.regions) {
      Region& ops = copy.regions.emplace_back();
      for (const Op& inner : region) {
        if (!left_out_.contains(&inner)) ops.push_back(clone(inner));
      }
    }
    return copy;
  }

 private:
  Builder& builder_;
  const std::set<const Op*>& left_out_;
  std::map<Value, Value> values_;
  std::map<Label, Label> labels_;
};

class Versioner {
 public:
  explicit Versioner(Function& kernel) : builder_(kernel), definitions_(definitions(kernel)) {}

  Region rewrite(const Region& region) {
    return builder_.collect([&] {
      for (const Op& op : region) {
        builder_.set_location(op.location);
        if (op.code == Opcode::loop && version(op)) continue;
        Op copy = without_regions(op);
        for (const Region& inner : op.regions) copy.regions.push_back(rewrite(inner));
        builder_.append(std::move(copy));
      }
    });
  }

 private:
  struct Proof {
    std::set<const Op*> checks;
    Value holds;
  };

  // A check under a condition is left alone: its range would often be too wide, and spoil the whole proof.
  void prove(const Op& loop, LoopRanges& ranges, Proof& proof) {
    Builder& b = builder_;
    for (const Op& op : loop.regions[0]) {
      if (op.code == Opcode::branch) ranges.learn(loop, op);
      if (op.code == Opcode::loop) prove(op, ranges, proof);
      if (!is_check(op.code)) continue;
      std::optional<Value> passes = ranges.invariant(op.operands[op.code == Opcode::check ? 0 : 1]);
      if (passes && op.code != Opcode::check) {
        const auto index = ranges.range(op.operands[0]);
        if (!index) continue;
        passes = b.binary(Opcode::bit_and, index->holds, b.binary(Opcode::ult, index->high, *passes));
      }
      if (!passes) continue;
      proof.checks.insert(&op);
      proof.holds = b.binary(Opcode::bit_and, proof.holds, *passes);
    }
  }

  bool version(const Op& loop) {
    if (count_ops(loop.regions[0]) > max_versioned_ops) return false;
    // A subgroup whose items chose different copies would fall apart.
    if (has_subgroup_operations(loop.regions[0])) return false;
    LoopRanges ranges(builder_, loop, definitions_);
    Proof proof{.holds = builder_.boolean(true)};
    prove(loop, ranges, proof);
    if (proof.checks.empty()) return false;

    Op choice{.code = Opcode::branch,
              .operands = {proof.holds},
              .results = loop.results,
              .label = builder_.new_label()};
    for (const std::set<const Op*>& left_out : {proof.checks, {}}) {
      Op copy = Cloner(builder_, left_out).clone(loop);
      Op exit{.code = Opcode::exit, .operands = copy.results, .label = choice.label};
      choice.regions.push_back({std::move(copy), std::move(exit)});
    }
    builder_.emit(std::move(choice));
    return true;
  }

  Builder builder_;
  std::vector<const Op*> definitions_;
};

}  // namespace

void version_loops(Function& kernel) {
  hoist_loop_heads(kernel.body);
  kernel.body = Versioner(kernel).rewrite(kernel.body);
  simplify(kernel);
}

}  // namespace kw::passes
