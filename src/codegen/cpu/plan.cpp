#include "codegen/cpu/plan.hpp"

#include <utility>

#include "codegen/cpu/fast_body.hpp"
#include "codegen/cpu/width.hpp"
#include "ir/groups.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/short_floats.hpp"
#include "passes/subgroups.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;
using ir::Opcode;
using passes::Premise;

constexpr std::size_t max_ops_compiled_twice = 1500;

/// In the order of ir::report_sites, while the kernel is still the one that the runtime has.
void number_sites(ir::Function& kernel) {
  std::uint32_t count = 0;
  ir::for_each_op(kernel.body, [&](Op& op) {
    if (ir::is_check(op.code) || op.code == Opcode::print) op.origin.site = count++;
  });
}

void add_fast_plan(Plans& plans, FastBody made, Premise premise) {
  const Plan& general = plans.general;
  const bool is_analysed = premise != Premise::all_varying;
  if (general.needs.has_barriers) enclose_last_stretch(made.body);
  Plan& fast = plans.fast.emplace(general, std::move(made.body), premise);
  fast.is_fast = true;
  fast.rows = made.rows;
  if (is_analysed && general.needs.has_barriers) fast.stretches = find_stretches(fast.kernel);
  if (is_analysed && general.lanes >= Bundle::most_members)
    fast.bundles = find_bundles(fast.kernel, fast.uniformity);
  if (made.proof) plans.proof.emplace(general, std::move(*made.proof), Premise::one_lane).lanes = 1;
}

}  // namespace

Plan::Plan(const Setting& setting, ir::Function body, Premise premise)
    : Setting(setting),
      kernel(std::move(body)),
      uniformity(passes::analyse_uniformity(kernel, premise)),
      paces(passes::pace_loops(kernel, uniformity)),
      definitions(ir::definitions(kernel)),
      constructs(ir::constructs(kernel)),
      use_counts(kernel.types.size()),
      is_only_copied(kernel.types.size(), updates_records) {
  ir::for_each_op(kernel.body, [&](const Op& op) {
    for (const ir::Value& operand : op.operands) {
      ++use_counts[operand];
      if (op.code != Opcode::store || &operand != &op.operands[1]) is_only_copied[operand] = false;
    }
  });
}

Plans make_plans(ir::Function kernel, const Target& target, const Options& options,
                 passes::Explanation& explanation, LineTable& lines) {
  number_sites(kernel);
  passes::expand_short_floats(kernel, target.converts_halves);
  std::optional<ir::Function> source;
  // Its indices come from memory, so a fast body could drop hardly a check.
  const bool updates_records = options.lanes == 0 && !options.all_varying &&
                               !ir::requirements_of(kernel).observes_groups &&
                               updates_records_along_lists(kernel);
  if (options.lanes != 0 || (!updates_records && ir::count_ops(kernel.body) <= max_ops_compiled_twice))
    source = prepare_fast_body(kernel, explanation);
  passes::flatten_groups_for_subgroups(kernel, passes::Groups::any);
  const ir::Requirements needs = ir::requirements_of(kernel);
  const bool is_free = options.lanes == 0 && !needs.observes_subgroups;
  unsigned lanes = 0;
  if (updates_records) {
    lanes =
        explanation.choose_width(1, "each item follows its own list and updates a record that it looks up");
  } else if (is_free) {
    lanes = choose_lanes(source ? *source : kernel, target, explanation);
  } else if (needs.observes_subgroups) {
    lanes = explanation.choose_width(ir::subgroup_lanes, "the kernel observes subgroups");
  } else {
    lanes = explanation.choose_width(options.lanes, "it was asked for");
  }
  std::optional<FastBody> fast;
  if (source) fast = make_fast_body(*source, lanes, !needs.observes_groups, explanation);
  if (is_free && fast && fast->walks_rows) lanes = lanes_for_row_walks(lanes, target, explanation);

  const Setting setting{
      place_objects(kernel, lanes), target, explanation, lines, needs, lanes, updates_records};
  Premise premise = lanes == 1 ? Premise::one_lane : Premise::several_lanes;
  if (options.all_varying) premise = Premise::all_varying;

  Plans plans{Plan(setting, std::move(kernel), premise)};
  if (fast) {
    add_fast_plan(plans, std::move(*fast), premise);
  } else if (!updates_records) {
    explanation.note(Note::always_masked);
  }
  return plans;
}

}  // namespace kw::codegen::cpu
