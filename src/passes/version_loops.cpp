#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/clone.hpp"
#include "passes/loops.hpp"
#include "passes/passes.hpp"
#include "passes/ranges.hpp"
#include "passes/subgroups.hpp"

namespace kw::passes {
namespace {

using namespace ir;

constexpr std::size_t max_versioned_ops = 400;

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

  std::vector<Location> locations;

 private:
  struct Proof {
    std::set<const Op*> checks;
    Value holds;
  };

  // A check under a condition is left alone: its range would often be too wide, and spoil the whole proof.
  static void prove(const Op& loop, Ranges& ranges, Proof& proof) {
    for (const Op& op : loop.regions[0]) {
      if (op.code == Opcode::branch) ranges.learn(loop, op);
      if (op.code == Opcode::loop) prove(op, ranges, proof);
      const auto passes = is_check(op.code) ? ranges.proof_of(op) : std::nullopt;
      if (!passes) continue;
      proof.checks.insert(&op);
      proof.holds = ranges.intervals().both(proof.holds, *passes);
    }
  }

  bool version(const Op& loop) {
    if (count_ops(loop.regions[0]) > max_versioned_ops) return false;
    // A subgroup whose items chose different copies would fall apart.
    if (has_subgroup_operations(loop.regions[0])) return false;
    const std::set<Value> inside = defined_in(loop);
    Ranges ranges(builder_, definitions_, [&](Value value) { return !inside.contains(value); });
    Proof proof{.holds = ranges.intervals().truth(true)};
    prove(loop, ranges, proof);
    if (proof.checks.empty()) return false;

    locations.push_back(loop.location);
    emit_versions(builder_, proof.holds, Cloner(builder_).clone(loop, proof.checks), loop);
    return true;
  }

  Builder builder_;
  std::vector<const Op*> definitions_;
};

}  // namespace

std::vector<Location> version_loops(Function& kernel) {
  hoist_loop_heads(kernel.body);
  Versioner versioner(kernel);
  kernel.body = versioner.rewrite(kernel.body);
  simplify(kernel);
  return std::move(versioner.locations);
}

}  // namespace kw::passes
