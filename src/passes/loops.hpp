// The parts of a counted loop.
#pragma once

#include <optional>
#include <vector>

#include "ir/op.hpp"

namespace kw::passes {

/// Moves out what the first iteration does before anything else, if every iteration does the same.
void hoist_loop_heads(ir::Region& region);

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

/// What every way round the loop adds to the parameter, if each passes `branch`.
std::optional<ir::Value> step_of(const ir::Op& loop, const ir::Op& branch, std::size_t parameter,
                                 const std::vector<const ir::Op*>& definitions);

}  // namespace kw::passes
