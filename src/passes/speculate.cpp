#include <algorithm>
#include <iterator>

#include "ir/builder.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/cost.hpp"
#include "passes/passes.hpp"

namespace kw::passes {
namespace {

using namespace ir;

// About what testing a mask and branching costs.
constexpr std::ptrdiff_t max_speculated_ops = 12;

bool is_short(const Region& region) {
  return std::ssize(region) <= max_speculated_ops + 1 &&
         std::all_of(region.begin(), region.end() - 1, [](const Op& op) { return is_cheap(op); });
}

bool same_target(const Op& a, const Op& b) { return a.code == b.code && a.label == b.label; }
bool leaves(const Op& jump, const Op& construct) {
  return jump.code == Opcode::exit && jump.label == construct.label;
}

class Speculator {
 public:
  explicit Speculator(Function& kernel) : builder_(kernel) {}

  [[nodiscard]] bool changed() const { return changed_; }

  void run(Region& region) {
    Region result;
    result.reserve(region.size());
    for (Op& op : region) {
      for (Region& inner : op.regions) run(inner);
      if (!flatten_branch(op, result)) result.push_back(std::move(op));
    }
    while (merge_early_jump(result)) {
    }
    region = std::move(result);
  }

 private:
  static void hoist(Region& arm, Region& out) {
    std::move(arm.begin(), arm.end() - 1, std::back_inserter(out));
  }

  static Op select(const Op& branch, Value if_true, Value if_false, Value result) {
    return {.code = Opcode::select,
            .operands = {branch.operands[0], if_true, if_false},
            .results = {result},
            .location = branch.location};
  }

  /// `if (c) x = a; else x = b;`
  bool flatten_branch(Op& op, Region& out) {
    const auto yields = [&](const Region& arm) { return is_short(arm) && leaves(arm.back(), op); };
    if (op.code != Opcode::branch || !std::ranges::all_of(op.regions, yields)) return false;
    for (Region& arm : op.regions) hoist(arm, out);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      out.push_back(
          select(op, op.regions[0].back().operands[i], op.regions[1].back().operands[i], op.results[i]));
    }
    return changed_ = true;
  }

  /// `if (c) return a; return b;` at the end of a region, and `if (c) return a; else return b;`.
  bool merge_early_jump(Region& region) {
    const auto last =
        std::find_if_not(region.rbegin() + 1, region.rend(), [](const Op& op) { return is_cheap(op); });
    if (last == region.rend() || last - region.rbegin() > max_speculated_ops ||
        last->code != Opcode::branch || !last->results.empty() || !is_short(last->regions[0]) ||
        !is_short(last->regions[1])) {
      return false;
    }
    const auto final_jump = [&](const Region& arm) {
      return leaves(arm.back(), *last) ? region.back() : arm.back();
    };
    Op merged = final_jump(last->regions[0]);
    const Op other = final_jump(last->regions[1]);
    if (!same_target(merged, other)) return false;

    const auto position = std::prev(last.base());
    Op branch = std::move(*position);
    region.erase(position);
    region.pop_back();
    for (Region& arm : branch.regions) hoist(arm, region);
    for (std::size_t i = 0; i < merged.operands.size(); ++i) {
      const Value chosen = builder_.new_value(builder_.type_of(merged.operands[i]));
      region.push_back(select(branch, merged.operands[i], other.operands[i], chosen));
      merged.operands[i] = chosen;
    }
    region.push_back(std::move(merged));
    return changed_ = true;
  }

  Builder builder_;
  bool changed_ = false;
};

}  // namespace

bool speculate_branches(Function& kernel) {
  Speculator speculator(kernel);
  speculator.run(kernel.body);
  return speculator.changed();
}

}  // namespace kw::passes
