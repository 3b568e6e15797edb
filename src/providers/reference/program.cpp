#include "providers/reference/program.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "ir/names.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "providers/reference/roles.hpp"

namespace kw::providers::reference {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Value;

std::vector<Variation> variations_of(const ir::Function& kernel) {
  std::vector<Variation> variations(kernel.types.size());
  const std::vector<const Op*> named = ir::constructs(kernel);
  bool changed = true;
  const auto raise = [&](Value value, Variation to) {
    if (to <= variations[value]) return;
    variations[value] = to;
    changed = true;
  };
  const auto flow = [&](Value from, Value to) { raise(to, variations[from]); };
  while (std::exchange(changed, false)) {
    ir::for_each_op(kernel.body, [&](const Op& op) {
      if (ir::pass_values(op, named, flow) || !op.regions.empty() || op.results.empty()) return;
      for (const Value operand : op.operands) flow(operand, op.result());
      if (op.code == Opcode::group_id) raise(op.result(), Variation::by_group);
      if (ir::is_item_id(op.code) || has(op.code, ir::has_effect)) raise(op.result(), Variation::by_item);
      if (op.code != Opcode::load) return;
      const ir::Space space = kernel.objects[op.object].space;
      if (space == ir::Space::local) raise(op.result(), Variation::by_item);
      if (space == ir::Space::shared || space == ir::Space::dynamic_shared)
        raise(op.result(), Variation::by_group);
    });
  }
  return variations;
}

bool is_same_place(ir::Location one, ir::Location other) {
  return one.file == other.file && one.line == other.line && one.column == other.column;
}

/// Lays the code out, with values in the place of registers.
class Flattener {
 public:
  explicit Flattener(Program& program)
      : program_(program),
        kernel_(program.kernel),
        constructs_(ir::constructs(kernel_)),
        variations_(variations_of(kernel_)),
        is_used_(kernel_.types.size()),
        ends_kernel_(kernel_.label_count),
        jumps_(kernel_.label_count) {
    ir::for_each_op(kernel_.body, [&](const Op& op) {
      for (const Value operand : op.operands) is_used_[operand] = true;
      const bool is_lowered = (op.code < Opcode::local || op.code > Opcode::pointer_bits) &&
                              op.code != Opcode::call && op.code != Opcode::attempt &&
                              (!has(op.code, ir::accesses) || op.object != ir::none);
      if (!is_lowered)
        throw Error(fmt::format("the compiled kernel image is damaged: it holds '{}'", ir::name_of(op.code)));
    });
  }

  void run() {
    ends_kernel_[ir::function_label] = true;
    add_region(kernel_.body, true);
    std::vector<Instruction>& code = program_.code;
    std::vector<bool> only_retires(code.size());
    for (Pc pc = here(); pc-- != 0;) {
      only_retires[pc] =
          code[pc].step == Step::retire || (code[pc].step == Step::jump && only_retires[code[pc].target]);
      if (only_retires[pc]) code[pc].left_scopes.clear();
    }
  }

 private:
  [[nodiscard]] Pc here() const { return static_cast<Pc>(program_.code.size()); }

  [[nodiscard]] Instruction instruction_for(Step step, const Op& op) const {
    Instruction made{.step = step, .op = &op, .in = op.operands};
    if (op.regions.empty()) made.out = op.results;
    if (!made.in.empty()) made.operand_type = kernel_.types[made.in[0]];
    if (!made.out.empty()) made.type = kernel_.types[made.out[0]];
    made.is_result_used = !made.out.empty() && is_used_[made.out[0]];
    return made;
  }

  Instruction& add(Step step, const Op& op) { return program_.code.emplace_back(instruction_for(step, op)); }

  /// Nothing follows a region that `is_last`.
  void add_region(const ir::Region& region, bool is_last) {
    for (const Op& op : region) {
      if (has(op.code, ir::jumps)) {
        add_jump(op, is_last);
      } else if (!op.regions.empty()) {
        const Op& next = *(&op + 1);
        ends_kernel_[op.label] =
            is_last && op.code == Opcode::block && next.code == Opcode::exit && ends_kernel_[next.label];
        add_construct(op);
      } else {
        add_operation(op);
      }
    }
  }

  void add_jump(const Op& op, bool is_last) {
    if (op.code == Opcode::unreachable || ends_kernel_[op.label]) {
      add(Step::retire, op).is_early = !is_last;
      return;
    }
    jumps_[op.label].push_back(here());
    add(Step::jump, op).out = ir::receivers(op, *constructs_[op.label]);
  }

  void add_construct(const Op& op) {
    const Pc start = here();
    const std::size_t earlier_polls = polls_;
    const std::size_t earlier_loads = loads_;
    const std::size_t earlier_barriers = barriers_;
    const Op* const outer_loop = loop_;
    if (op.code == Opcode::branch) add(Step::branch, op);
    if (op.code == Opcode::loop) {
      loop_ = &op;
      Instruction& entry = add(Step::jump, op);
      entry.out = op.parameters;
      entry.target = start + 1;
    }
    add_region(op.regions[0], ends_kernel_[op.label]);
    if (op.code == Opcode::branch) {
      program_.code[start].target = here();
      add_region(op.regions[1], false);
      program_.code[start].end = here();
    }
    const Pc latch = here();
    if (op.code == Opcode::loop) {
      // Only memory can end a loop that carries no value.
      const bool may_wait = polls_ != earlier_polls || (op.parameters.empty() && loads_ != earlier_loads);
      program_.code.push_back(
          {.step = Step::latch, .op = &op, .in = op.parameters, .target = start + 1, .may_wait = may_wait});
    }
    for (const Pc pc : jumps_[op.label]) {
      Instruction& jump = program_.code[pc];
      jump.target = jump.op->code == Opcode::repeat ? latch : here();
    }
    loop_ = outer_loop;
    if (barriers_ != earlier_barriers) add_barrier_scope({&op, start, here()});
  }

  void add_barrier_scope(BarrierScope scope) {
    for (Pc pc = scope.start; pc < scope.end; ++pc) {
      // A jump out of an enclosing construct has no target yet.
      Instruction& jump = program_.code[pc];
      if (jump.step == Step::jump && (jump.target == 0 || jump.target == scope.end))
        jump.left_scopes.push_back(static_cast<std::uint32_t>(program_.barrier_scopes.size()));
    }
    program_.barrier_scopes.push_back(scope);
  }

  void add_operation(const Op& op) {
    if (has(op.code, ir::pure | ir::divides)) {
      const bool is_fixed =
          op.operands.empty() && op.code != Opcode::global_id && op.code != Opcode::group_id;
      (is_fixed ? program_.prelude : program_.code).push_back(instruction_for(Step::compute, op));
    } else if (has(op.code, ir::accesses)) {
      add_access(op);
    } else if (ir::is_check(op.code) || op.code == Opcode::print) {
      add(op.code == Opcode::print ? Step::effect : Step::check, op).site = report_sites_++;
    } else {
      Instruction& added = add(op.code == Opcode::barrier ? Step::barrier : Step::effect, op);
      if (has(op.code, ir::convergent)) added.has_mask = std::exchange(has_mask_, false);
      if (op.code == Opcode::barrier) ++barriers_;
      has_mask_ |= op.code == Opcode::subgroup_mask;
      program_.observes_subgroups |= has(op.code, ir::convergent);
      program_.publishes |= op.code == Opcode::fence;
    }
  }

  void add_access(const Op& op) {
    Instruction& added = add(Step::access, op);
    added.type = ir::accessed_type(kernel_, op);
    added.site = ir::none;
    added.is_in_copy_loop =
        op.access.is_copy && loop_ != nullptr && is_same_place(loop_->location, op.location);
    const ir::Space space = kernel_.objects[op.object].space;
    if (space == ir::Space::local || space == ir::Space::constant || space == ir::Space::argument) return;

    std::vector<AccessSite>& sites = program_.accesses;
    added.site = static_cast<std::uint32_t>(sites.size());
    const bool is_volatile = op.access.is_volatile;
    if (op.code == Opcode::store) {
      sites.push_back({&op, AccessKind::write, variations_[op.operands[1]]});
      if (is_volatile) sites.push_back({&op, AccessKind::atomic_write});
      return;
    }
    ++loads_;
    if (op.code == Opcode::load && !is_volatile) return sites.push_back({&op, AccessKind::read});
    if (added.is_result_used) ++polls_;
    if (ir::writes_memory(op))
      sites.push_back({.op = &op, .kind = AccessKind::atomic_write, .is_informed = added.is_result_used});
    sites.push_back({&op, ir::reads_memory(op) ? AccessKind::atomic_read : AccessKind::write});
    program_.publishes |= op.access.order != MemoryOrder::relaxed;
    program_.has_group_atomics |= op.access.scope == MemoryScope::group && space == ir::Space::buffer;
  }

  Program& program_;
  const ir::Function& kernel_;
  std::vector<const Op*> constructs_;
  std::vector<Variation> variations_;
  std::vector<bool> is_used_;
  std::vector<bool> ends_kernel_;
  /// By label, those that wait for their target.
  std::vector<std::vector<Pc>> jumps_;
  std::uint32_t report_sites_ = 0;
  std::size_t loads_ = 0;
  std::size_t polls_ = 0;
  std::size_t barriers_ = 0;
  const Op* loop_ = nullptr;
  bool has_mask_ = false;
};

/// The last place at which each value is needed: a loop needs what it uses from outside up to its latch.
std::vector<Pc> last_needs(const Program& program) {
  const std::size_t values = program.kernel.types.size();
  std::vector<Pc> first(values, ir::none);
  std::vector<Pc> last(values);
  std::map<Pc, Pc> latch_of;
  for (Pc pc = 0; pc < program.code.size(); ++pc) {
    if (program.code[pc].step == Step::latch) latch_of[program.code[pc].target] = pc;
  }
  std::vector<std::pair<Pc, Pc>> open_loops;
  for (Pc pc = 0; pc < program.code.size(); ++pc) {
    if (const auto loop = latch_of.find(pc); loop != latch_of.end()) open_loops.emplace_back(*loop);
    const Instruction& instruction = program.code[pc];
    for (const Value value : instruction.in) {
      const auto outermost =
          std::ranges::upper_bound(open_loops, first[value], {}, &std::pair<Pc, Pc>::first);
      last[value] = std::max(last[value], outermost != open_loops.end() ? outermost->second : pc);
    }
    for (const Value value : instruction.out) {
      first[value] = std::min(first[value], pc);
      last[value] = std::max(last[value], pc);
    }
    if (instruction.step == Step::latch) open_loops.pop_back();
  }
  return last;
}

/// A register holds a word for each item of a group, so reusing them keeps the work in the cache.
void assign_registers(Program& program) {
  const std::vector<Pc> last = last_needs(program);
  std::vector<Register> assigned(last.size(), ir::none);
  for (Instruction& instruction : program.prelude)
    instruction.out[0] = assigned[instruction.out[0]] = program.registers++;

  std::vector<Register> unused;
  std::multimap<Pc, Register> taken_until;
  const auto assign = [&](Value& value) {
    if (assigned[value] == ir::none) {
      if (unused.empty()) unused.push_back(program.registers++);
      assigned[value] = unused.back();
      unused.pop_back();
      taken_until.emplace(last[value], assigned[value]);
    }
    value = assigned[value];
  };
  for (Pc pc = 0; pc < program.code.size(); ++pc) {
    std::ranges::for_each(program.code[pc].in, assign);
    std::ranges::for_each(program.code[pc].out, assign);
    while (!taken_until.empty() && taken_until.begin()->first <= pc)
      unused.push_back(taken_until.extract(taken_until.begin()).mapped());
  }
}

}  // namespace

Program::Program(const ir::Function& function) : kernel(function) {
  Flattener(*this).run();
  find_roles(*this);
  assign_registers(*this);
}

}  // namespace kw::providers::reference
