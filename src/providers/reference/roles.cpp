#include "providers/reference/roles.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace kw::providers::reference {
namespace {

using ir::Opcode;

/// Some of a kernel's values, and of its shared and local objects.
class Marks {
 public:
  explicit Marks(const ir::Function& kernel)
      : kernel_(kernel), marks_(kernel.types.size() + kernel.objects.size()) {}

  [[nodiscard]] bool has(ir::Value value) const { return marks_[value]; }
  [[nodiscard]] bool has_any(const std::vector<ir::Value>& values) const {
    return std::ranges::any_of(values, [&](ir::Value value) { return has(value); });
  }
  [[nodiscard]] bool has_object(const ir::Op& op) const { return marks_[kernel_.types.size() + op.object]; }

  void add(ir::Value value) { mark(value); }
  void add_all(const std::vector<ir::Value>& values) {
    for (const ir::Value value : values) mark(value);
  }
  void add_object(const ir::Op& op) {
    if (kernel_.objects[op.object].space != ir::Space::buffer) mark(kernel_.types.size() + op.object);
  }

  /// Since the last call.
  bool has_grown() { return std::exchange(has_grown_, false); }

 private:
  void mark(std::size_t index) {
    has_grown_ |= !marks_[index];
    marks_[index] = true;
  }

  const ir::Function& kernel_;
  std::vector<bool> marks_;
  bool has_grown_ = false;
};

/// Adds what the marked values are made from.
void add_origins(const Program& program, Marks& marks) {
  while (marks.has_grown()) {
    for (const Instruction& user : std::views::reverse(program.code)) {
      if (user.step == Step::jump) {
        for (std::size_t i = 0; i < user.in.size(); ++i) {
          if (marks.has(user.out[i])) marks.add(user.in[i]);
        }
      } else if (user.op->code == Opcode::store) {
        if (marks.has_object(*user.op)) marks.add(user.in[1]);
      } else if (marks.has_any(user.out)) {
        user.step == Step::access ? marks.add_object(*user.op) : marks.add_all(user.in);
      }
    }
  }
}

void find_polls(Program& program) {
  Marks conditions(program.kernel);
  for (const Instruction& instruction : program.code) {
    if (instruction.step == Step::branch) conditions.add(instruction.in[0]);
  }
  add_origins(program, conditions);
  for (Instruction& instruction : program.code) {
    const ir::Op& op = *instruction.op;
    instruction.polls = op.code == Opcode::atomic ? instruction.is_result_used
                                                  : op.code == Opcode::load && op.access.is_volatile &&
                                                        conditions.has(instruction.out[0]);
  }
}

// CUDA's own recipe for a new atomic starts with a plain load. A stale value only costs it another turn.
void find_guesses(Program& program) {
  Marks expected(program.kernel);
  std::set<std::pair<ir::ObjectId, ir::Value>> addresses;
  for (const Instruction& instruction : program.code) {
    const ir::Op& op = *instruction.op;
    if (op.code != Opcode::atomic ||
        static_cast<ir::AtomicKind>(op.immediate) != ir::AtomicKind::compare_exchange)
      continue;
    addresses.emplace(op.object, instruction.in[0]);
    expected.add(instruction.in[1]);
  }
  add_origins(program, expected);
  for (const Instruction& instruction : program.code) {
    const ir::Op& op = *instruction.op;
    if (op.code == Opcode::load && instruction.site != ir::none && expected.has(instruction.out[0]) &&
        addresses.contains({op.object, instruction.in[0]}))
      program.accesses[instruction.site].kind = AccessKind::atomic_read;
  }
}

/// Where the items that part at a branch have all met again.
Pc reunion_of(const std::vector<Instruction>& code, Pc branch) {
  Pc reunion = code[branch].end;
  for (Pc pc = branch; pc < code[branch].end; ++pc) {
    if (code[pc].step == Step::retire) return static_cast<Pc>(code.size());
    if (code[pc].step == Step::jump) reunion = std::max(reunion, code[pc].target);
  }
  return reunion;
}

void find_ticket_holders(Program& program) {
  Marks tickets(program.kernel);
  for (const Instruction& instruction : program.code) {
    if (instruction.op->code == Opcode::atomic) tickets.add_all(instruction.out);
  }
  while (tickets.has_grown()) {
    Pc reunion = 0;
    for (Pc pc = 0; pc < program.code.size(); ++pc) {
      const Instruction& instruction = program.code[pc];
      const bool is_guarded = pc < reunion;
      if (instruction.step == Step::branch) {
        if (tickets.has(instruction.in[0])) reunion = std::max(reunion, reunion_of(program.code, pc));
      } else if (instruction.step == Step::jump) {
        for (std::size_t i = 0; i < instruction.in.size(); ++i) {
          if (is_guarded || tickets.has(instruction.in[i])) tickets.add(instruction.out[i]);
        }
      } else if (instruction.step == Step::access) {
        const ir::Op& op = *instruction.op;
        if (op.code == Opcode::store && (is_guarded || tickets.has(instruction.in[1])))
          tickets.add_object(op);
        if (tickets.has_object(op)) tickets.add_all(instruction.out);
        if (instruction.site != ir::none) program.accesses[instruction.site].needs_ticket = is_guarded;
      } else if (tickets.has_any(instruction.in)) {
        tickets.add_all(instruction.out);
      }
    }
  }
}

}  // namespace

void find_roles(Program& program) {
  find_polls(program);
  find_guesses(program);
  find_ticket_holders(program);
}

}  // namespace kw::providers::reference
