#include "ir/requirements.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::ir {

namespace {

/// Atomics commute only if they are of one kind on each object, and nothing looks at what they return.
bool depends_on_timing(const Function& kernel) {
  std::vector<bool> is_used(kernel.types.size());
  for_each_op(kernel.body, [&](const Op& op) {
    for (const Value operand : op.operands) is_used[operand] = true;
  });
  bool depends = false;
  std::map<std::size_t, AtomicKind> kinds;
  for_each_op(kernel.body, [&](const Op& op) {
    if (op.code != Opcode::atomic) return;
    const auto kind = static_cast<AtomicKind>(op.immediate);
    depends |= kind < AtomicKind::add || kinds.try_emplace(op.object, kind).first->second != kind ||
               std::ranges::any_of(op.results, [&](Value result) { return is_used[result]; });
  });
  return depends;
}

}  // namespace

Requirements requirements_of(const Function& kernel) {
  Requirements needs{.depends_on_timing = depends_on_timing(kernel)};
  for_each_op(kernel.body, [&](const Op& op) {
    for (const Value result : op.results) needs.uses_double |= kernel.types[result] == Type::f64;
    needs.uses_64_bit_atomics |= op.code == Opcode::atomic && byte_size(accessed_type(kernel, op)) == 8;
    needs.has_barriers |= op.code == Opcode::barrier;
    needs.observes_subgroups |= op.code == Opcode::subgroup_lane || has(op.code, convergent);
    needs.observes_groups |= op.code == Opcode::local_id || op.code == Opcode::local_index ||
                             op.code == Opcode::group_id || op.code == Opcode::group_size ||
                             op.code == Opcode::group_count ||
                             (op.code == Opcode::atomic && op.access.scope == MemoryScope::group);
  });
  needs.observes_groups |= needs.has_barriers || needs.observes_subgroups;
  for (const Object& object : kernel.objects) {
    needs.observes_groups |= object.space == Space::shared || object.space == Space::dynamic_shared;
    if (object.space == Space::shared) needs.shared_bytes += object.size;
    if (object.space == Space::local) needs.local_bytes += object.size;
  }
  return needs;
}

}  // namespace kw::ir
