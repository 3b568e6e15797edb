// A kernel as a flat list of instructions over registers.
//
// Every jump goes forward, but for the latch at the end of each loop. So if the items at the lowest place
// always run first, those that have parted meet again just where the IR's constructs end.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.hpp"

namespace kw::providers::reference {

using Register = std::uint32_t;
/// A place in Program::code.
using Pc = std::uint32_t;

enum class Step : std::uint8_t {
  compute,  ///< An operation with no effect.
  access,
  check,
  effect,  ///< Any other operation that goes on to the next.
  barrier,
  branch,  ///< To the next instruction, or else to `target`.
  jump,    ///< Copies `in` to `out` first.
  latch,
  retire,
};

struct Instruction {
  Step step = Step::compute;
  const ir::Op* op = nullptr;
  /// Of the result, or of what an access moves.
  ir::Type type = ir::Type::boolean;
  ir::Type operand_type = ir::Type::boolean;
  std::vector<Register> in;
  std::vector<Register> out;
  Pc target = 0;
  Pc end = 0;  ///< Of a branch's second arm.
  /// An access's first place in Program::accesses, or a check's or a print's among the report sites.
  /// It is `ir::none` for memory that no other item can write.
  std::uint32_t site = 0;
  /// Those of Program::barrier_scopes that a jump leaves, unless the kernel ends there.
  std::vector<std::uint32_t> left_scopes;

  bool is_result_used = false;
  /// An atomic whose result is used, or a volatile load that decides a branch.
  bool polls = false;
  /// A part of a copy, in one of the loops by which a long copy is made.
  bool is_in_copy_loop = false;
  /// A latch whose loop may be waiting for another item.
  bool may_wait = false;
  /// A `return` statement, as opposed to the kernel's end.
  bool is_early = false;
  /// A subgroup operation whose lanes the program has stated.
  bool has_mask = false;
};

enum class AccessKind : std::uint8_t { write, read, atomic_write, atomic_read };

/// What a value may depend on, beyond the launch's arguments.
enum class Variation : std::uint8_t { none, by_group, by_item };

struct AccessSite {
  const ir::Op* op = nullptr;
  AccessKind kind = AccessKind::read;
  Variation stored = Variation::by_item;
  /// An atomic update whose result is used, so that its item can know that the others are over.
  bool is_informed = false;
  /// What an atomic returned decides whether an item comes here.
  bool needs_ticket = false;
};

/// A construct with a barrier in it.
struct BarrierScope {
  const ir::Op* op = nullptr;
  Pc start = 0;
  Pc end = 0;
};

struct Program {
  explicit Program(const ir::Function& function);

  const ir::Function& kernel;
  /// Computes what is the same in every group.
  std::vector<Instruction> prelude;
  std::vector<Instruction> code;
  Register registers = 0;
  /// Some have a second entry: an update for when it only reads, a volatile store for when it counts as
  /// atomic, and an atomic store for when it initialises shared memory, which must come before all updates.
  std::vector<AccessSite> accesses;
  /// Inner ones come first.
  std::vector<BarrierScope> barrier_scopes;

  bool observes_subgroups = false;
  /// It has a fence or a releasing atomic.
  bool publishes = false;
  bool has_group_atomics = false;
};

}  // namespace kw::providers::reference
