// The parts of a counted loop.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "ir/builder.hpp"

namespace kw::passes {

/// Moves out what the first iteration does before anything else, if every iteration does the same.
void hoist_loop_heads(ir::Region& region);

/// The values that a loop defines for use inside it.
std::set<ir::Value> defined_in(const ir::Op& loop);

/// Where a loop's test stands, if it starts with one.
const ir::Op& first_impure_op(const ir::Op& loop);

/// In the place of `loop`, emits a copy of `better` for when the condition holds, and else one of `loop`.
void emit_versions(ir::Builder& builder, ir::Value condition, const ir::Op& better, const ir::Op& loop);

/// Whether the operation is an `if` whose one effect is to leave an outer construct.
bool only_leaves(const ir::Op& branch);

struct Condition {
  const ir::Op* test;
  bool is_negated;
};

Condition condition_of(const ir::Op& branch, const std::vector<const ir::Op*>& definitions);

/// A branch that leaves a loop unless its counter is short of a limit.
struct LoopTest {
  std::size_t counter;  ///< Among the loop's parameters.
  ir::Value limit;
  ir::Value step;
  bool rises;
  bool includes_limit;
  bool is_signed;

  /// The comparison of the smaller with the larger that lets the loop go on.
  [[nodiscard]] ir::Opcode comparison() const;
};

/// `branch` stands directly in `loop`.
std::optional<LoopTest> loop_test(const ir::Op& loop, const ir::Op& branch,
                                  const std::vector<const ir::Op*>& definitions);

/// The same for one of several conditions, each of which makes a branch that only leaves do so.
std::optional<LoopTest> loop_test(const ir::Op& loop, const ir::Op& branch, Condition condition,
                                  const std::vector<const ir::Op*>& definitions);

/// Runs the loop's integer arithmetic, as far as constants decide it, until its first test ends it.
std::optional<std::size_t> fixed_steps(const ir::Op& loop, const ir::Function& kernel,
                                       const std::vector<const ir::Op*>& definitions, std::size_t max_steps);

/// What every way round the loop adds to the parameter. None if they differ, or one gets round ahead of
/// `branch`.
std::optional<ir::Value> step_of(const ir::Op& loop, const ir::Op& branch, std::size_t parameter,
                                 const std::vector<const ir::Op*>& definitions);

}  // namespace kw::passes
