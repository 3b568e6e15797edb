#include "printer/plan.hpp"

#include "ir/requirements.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "printer/lockstep.hpp"

namespace kw::printer {
namespace {

using namespace ir;

bool publishes_to_other_groups(const Op& op) {
  return (op.code == Opcode::fence || op.code == Opcode::atomic) && op.access.order != MemoryOrder::relaxed &&
         op.access.scope != MemoryScope::group;
}

void bypass_caches_if_needed(Function& kernel) {
  bool is_needed = false;
  for_each_op(kernel.body, [&](const Op& op) { is_needed |= publishes_to_other_groups(op); });
  if (!is_needed) return;
  for_each_op(kernel.body, [&](Op& op) {
    if (!has(op.code, accesses)) return;
    const Object& object = kernel.objects[op.object];
    op.access.is_volatile |= object.space == Space::buffer && !kernel.parameters[object.parameter].is_const;
  });
}

}  // namespace

Plan make_plan(const Function& kernel, const Platform& platform, std::uint64_t serial_stack_bytes) {
  Plan plan{.kernel = kernel};
  Label site = 0;
  for_each_op(plan.kernel.body, [&](Op& op) {
    if (is_check(op.code) || op.code == Opcode::print) op.label = site++;
    plan.has_checks |= is_check(op.code);
    plan.has_prints |= op.code == Opcode::print;
    plan.has_barriers |= op.code == Opcode::barrier;
  });
  if (plan.has_barriers && platform.needs_lockstep &&
      (serial_stack_bytes != 0 || !can_run_in_lockstep(plan.kernel))) {
    passes::converge_barriers(plan.kernel);
    plan.has_barriers = requirements_of(plan.kernel).has_barriers;
  }
  passes::drop_unused_objects(plan.kernel);
  if (plan.has_barriers && serial_stack_bytes != 0) {
    run_group_serially(plan, serial_stack_bytes);
    plan.has_barriers = false;
  }
  plan.is_in_lockstep = platform.needs_lockstep && plan.has_barriers;
  if (platform.has_incoherent_caches) bypass_caches_if_needed(plan.kernel);
  type_accesses(plan);
  if (plan.is_in_lockstep) put_in_lockstep(plan);
  shape_control(plan);
  return plan;
}

}  // namespace kw::printer
