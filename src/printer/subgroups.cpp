#include "printer/subgroups.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "ir/groups.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"
#include "passes/subgroups.hpp"
#include "passes/uniformity.hpp"

namespace kw::printer {
namespace {

using namespace ir;

class PointNumberer : public passes::Rewriter {
 public:
  PointNumberer(Function& kernel, bool meets_at_barriers)
      : Rewriter(kernel), meets_at_barriers_(meets_at_barriers) {
    number(kernel.body);
  }

 private:
  void number(Region& region) {
    for (Op& op : region) {
      const std::uint64_t before = last_;
      if (has(op.code, convergent)) op.immediate = ++last_;
      for (Region& inner : op.regions) number(inner);
      if (op.code == Opcode::loop && last_ != before) loop_ends_[op.label] = ++last_;
    }
  }

  void visit(const Op& op) override {
    if (op.code == Opcode::repeat && loop_ends_.contains(op.label)) meet(loop_ends_[op.label]);
    if (op.code == Opcode::barrier && meets_at_barriers_) meet(last_ + 1);
    keep(op);
  }

  void meet(std::uint64_t point) { builder().emit({.code = Opcode::subgroup_ballot, .immediate = point}); }

  bool meets_at_barriers_;
  std::uint64_t last_ = 0;
  std::map<Label, std::uint64_t> loop_ends_;
};

class LaneIdExpander : public passes::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void visit(const Op& op) override {
    if (op.code != Opcode::local_index && op.code != Opcode::subgroup_lane) return keep(op);
    Builder& b = builder();
    const auto position = [&](Opcode code, std::uint64_t axis) {
      return b.emit({.code = code, .immediate = axis}, Type::i64);
    };
    Value index = position(Opcode::local_id, 2);
    for (const std::uint64_t axis : {1, 0}) {
      const Value start = b.binary(Opcode::mul, index, position(Opcode::group_size, axis));
      index = b.binary(Opcode::add, start, position(Opcode::local_id, axis));
    }
    if (op.code == Opcode::subgroup_lane) index = b.binary(Opcode::bit_and, index, b.i64(subgroup_lanes - 1));
    replace(op.result(), index);
  }
};

/// Finds the constructs that a lane can leave early only to return.
void find_last_constructs(const Region& region, std::set<Label>& found) {
  if (region.size() < 2 || region.back().code != Opcode::exit || !found.contains(region.back().label)) return;
  const Op& last = region[region.size() - 2];
  const auto has_work = [](const Region& arm) { return arm.size() > 1; };
  if (last.regions.empty() || last.code == Opcode::loop || std::ranges::count_if(last.regions, has_work) > 1)
    return;
  found.insert(last.label);
  for (const Region& inner : last.regions) find_last_constructs(inner, found);
}

}  // namespace

bool subgroups_may_part(const Function& kernel) {
  const passes::Uniformity uniformity = passes::analyse_uniformity(kernel);
  std::set<Label> last{function_label};
  find_last_constructs(kernel.body, last);
  bool may_part = false;
  for_each_op(kernel.body, [&](const Op& op) {
    if (op.regions.empty() || last.contains(op.label)) return;
    if (!uniformity.exits[op.label].is_split && !uniformity.repeats[op.label].is_split) return;
    may_part = may_part || std::ranges::any_of(op.regions, passes::has_subgroup_operations);
  });
  return may_part;
}

void number_meeting_points(Function& kernel, bool meets_at_barriers) {
  PointNumberer(kernel, meets_at_barriers).run();
}

void expand_lane_ids(Function& kernel) { LaneIdExpander(kernel).run(); }

std::string pairing_loop(const PairingWords& words) {
  return fmt::format(
      R"(  // Blocks of 1, 2, 4, 8 and 16 lanes pair up. The last lane that is present in a block holds its total.
  for (u32 span = 1; span < 32; span *= 2) {{
    const u32 block = ((1u << span) - 1) << ((lane ^ span) & ~(span - 1));
    const u32 others = {} && (lane & span) == 0 ? 0 : present & block;
    const {} total = {}others != 0 ? 31 - {}(others) : lane);
    if (others != 0) value = {};
  }}
)",
      words.is_scan, words.type, words.read, words.leading_zeros, words.combination);
}

}  // namespace kw::printer
