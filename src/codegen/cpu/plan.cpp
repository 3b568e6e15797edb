#include "codegen/cpu/plan.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "codegen/cpu/width.hpp"
#include "ir/groups.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/short_floats.hpp"
#include "passes/specialise.hpp"
#include "passes/stack_rows.hpp"
#include "passes/subgroups.hpp"
#include "passes/unroll.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;
using ir::Opcode;
using passes::Premise;

/// In the order of ir::report_sites, while the kernel is still the one that the runtime has.
void number_sites(ir::Function& kernel) {
  std::uint32_t count = 0;
  ir::for_each_op(kernel.body, [&](Op& op) {
    if (ir::is_check(op.code) || op.code == Opcode::print) op.origin.site = count++;
  });
}

void add_fast_plan(Plans& plans, const ir::Function& source, Premise premise) {
  const Plan& general = plans.general;
  passes::Explanation& explanation = general.explanation;
  const bool is_analysed = premise != Premise::all_varying;
  const bool is_boxed = general.needs.observes_groups;
  passes::Specialisation special = passes::specialise(source, !is_boxed);
  unsigned rows = is_analysed && general.lanes > 1 ? choose_rows(special.body) : 1;
  if (rows > 1 && !is_boxed) {
    passes::Specialisation taller = passes::specialise(source, false);
    rows = choose_rows(taller.body);
    if (rows > 1) special = std::move(taller);
  }
  for (const Op& check : special.proven_checks) general.note(check, Note::check_proven);
  for (const auto& [location, kind] : special.notes) explanation.note(location, kind);
  if (rows > 1) {
    explanation.note(Note::rows_stacked, fmt::format("{} rows", rows));
    passes::stack_rows(special.body, rows);
  }
  // Stacked rows have work enough for each step, and unrolled they would be scheduled one after another.
  if (rows == 1) passes::unroll_short_loops(special.body, explanation);
  if (is_analysed && general.lanes >= 4) passes::unroll_row_walks(special.body, explanation);
  if (is_analysed && general.lanes > 1) {
    for (const ir::Location location : passes::split_exits(special.body))
      explanation.note(location, Note::exit_split);
  }
  if (general.needs.has_barriers) enclose_last_stretch(special.body);

  Plan& fast = plans.fast.emplace(general, std::move(special.body), premise);
  fast.rows = rows;
  if (is_analysed && general.needs.has_barriers) fast.stretches = find_stretches(fast.kernel);
  if (is_analysed && general.lanes >= 4) fast.bundles = find_bundles(fast.kernel, fast.uniformity);
  if (std::ranges::count(special.proof.body, Opcode::check, &Op::code) != 0)
    plans.proof.emplace(general, std::move(special.proof), Premise::one_lane).lanes = 1;
}

}  // namespace

Plan::Plan(const Setting& setting, ir::Function body, Premise premise)
    : Setting(setting),
      kernel(std::move(body)),
      uniformity(passes::analyse_uniformity(kernel, premise)),
      definitions(ir::definitions(kernel)),
      constructs(ir::constructs(kernel)),
      use_counts(kernel.types.size()) {
  ir::for_each_op(kernel.body, [&](const Op& op) {
    for (const ir::Value operand : op.operands) ++use_counts[operand];
  });
}

Plans make_plans(ir::Function kernel, const Target& target, const Options& options,
                 passes::Explanation& explanation, LineTable& lines) {
  number_sites(kernel);
  passes::flatten_groups_for_subgroups(kernel);
  passes::expand_short_floats(kernel, target.converts_halves);
  const ir::Requirements needs = ir::requirements_of(kernel);
  std::optional<ir::Function> fast_source;
  if (options.lanes != 0 || !is_large(kernel)) {
    passes::presume_counted_subspans(fast_source.emplace(kernel));
    for (const ir::Location location : passes::count_even_loops(*fast_source))
      explanation.note(location, Note::steps_counted);
  }
  const unsigned lanes =
      needs.observes_subgroups ? explanation.choose_width(ir::subgroup_lanes, "the kernel observes subgroups")
      : options.lanes != 0     ? explanation.choose_width(options.lanes, "it was asked for")
                               : choose_lanes(fast_source ? *fast_source : kernel, target, explanation);
  const Setting setting{
      place_objects(kernel, lanes), target, explanation, lines, needs, lanes, is_large(kernel)};
  Premise premise = lanes == 1 ? Premise::one_lane : Premise::several_lanes;
  if (options.all_varying) premise = Premise::all_varying;

  Plans plans{Plan(setting, std::move(kernel), premise)};
  if (fast_source) {
    add_fast_plan(plans, *fast_source, premise);
  } else {
    explanation.note(Note::always_masked);
  }
  return plans;
}

}  // namespace kw::codegen::cpu
