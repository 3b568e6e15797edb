#include "passes/loops.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {

using namespace ir;

Opcode LoopTest::comparison() const {
  if (is_signed) return includes_limit ? Opcode::sle : Opcode::slt;
  return includes_limit ? Opcode::ule : Opcode::ult;
}

std::optional<Value> step_of(const Op& loop, const Op& branch, std::size_t parameter,
                             const std::vector<const Op*>& definitions) {
  std::set<Value> steps;
  bool is_past_branch = false;
  const Value counter = loop.parameters[parameter];
  for_each_op(loop.regions[0], [&](const Op& op) {
    is_past_branch |= &op == &branch;
    if (op.code != Opcode::repeat || op.label != loop.label) return;
    const Op& next = *definitions[op.operands[parameter]];
    const bool adds =
        next.code == Opcode::add && (next.operands[0] == counter || next.operands[1] == counter);
    steps.insert(adds && is_past_branch ? next.operands[next.operands[0] == counter ? 1 : 0] : none);
  });
  return steps.size() == 1 && *steps.begin() != none ? std::optional(*steps.begin()) : std::nullopt;
}

std::optional<LoopTest> loop_test(const Op& loop, const Op& branch,
                                  const std::vector<const Op*>& definitions) {
  if (branch.code != Opcode::branch || !branch.results.empty()) return std::nullopt;
  const Op& taken = branch.regions[0].front();
  const Op& other = branch.regions[1].front();
  if (taken.code != Opcode::exit || taken.label == branch.label || other.code != Opcode::exit ||
      other.label != branch.label)
    return std::nullopt;
  const Op* test = definitions[branch.operands[0]];
  const bool is_negated = test->code == Opcode::bit_xor && constant_of(*definitions[test->operands[1]]) == 1;
  if (is_negated) test = definitions[test->operands[0]];
  if (test->code < Opcode::slt || test->code > Opcode::ule) return std::nullopt;
  const Value smaller = test->operands[is_negated ? 0 : 1];
  const Value larger = test->operands[is_negated ? 1 : 0];
  const bool or_equal = test->code == Opcode::sle || test->code == Opcode::ule;
  for (const bool rises : {true, false}) {
    const auto place = static_cast<std::size_t>(std::ranges::find(loop.parameters, rises ? smaller : larger) -
                                                loop.parameters.begin());
    const auto step =
        place < loop.parameters.size() ? step_of(loop, branch, place, definitions) : std::nullopt;
    if (step)
      return LoopTest{place, rises ? larger : smaller, *step,
                      rises, or_equal == is_negated,   test->code <= Opcode::sle};
  }
  return std::nullopt;
}

}  // namespace kw::passes
