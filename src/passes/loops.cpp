#include "passes/loops.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/clone.hpp"
#include "passes/fold.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {

using namespace ir;

Opcode LoopTest::comparison() const {
  if (is_signed) return includes_limit ? Opcode::sle : Opcode::slt;
  return includes_limit ? Opcode::ule : Opcode::ult;
}

void hoist_loop_heads(Region& region) {
  Region result;
  for (Op& op : region) {
    for (Region& inner : op.regions) hoist_loop_heads(inner);
    if (op.code == Opcode::loop) {
      bool memory_changes = false;
      for_each_op(op.regions[0], [&](const Op& inner) {
        memory_changes |= (has(inner.code, has_effect) && !is_check(inner.code)) || inner.access.is_volatile;
      });
      std::set<Value> varying(op.parameters.begin(), op.parameters.end());
      Region body;
      bool is_at_head = true;
      for (Op& inner : op.regions[0]) {
        const bool can_move = has(inner.code, pure | divides) || is_check(inner.code) ||
                              (inner.code == Opcode::load && !memory_changes);
        const bool moves = is_at_head && can_move &&
                           std::ranges::none_of(inner.operands, [&](Value v) { return varying.contains(v); });
        if (!moves) varying.insert(inner.results.begin(), inner.results.end());
        is_at_head = is_at_head && (moves || has(inner.code, pure));
        (moves ? result : body).push_back(std::move(inner));
      }
      op.regions[0] = std::move(body);
    }
    result.push_back(std::move(op));
  }
  region = std::move(result);
}

std::set<Value> defined_in(const Op& loop) {
  std::set<Value> inside(loop.parameters.begin(), loop.parameters.end());
  for_each_op(loop.regions[0], [&](const Op& op) {
    inside.insert(op.results.begin(), op.results.end());
    inside.insert(op.parameters.begin(), op.parameters.end());
  });
  return inside;
}

const Op& first_impure_op(const Op& loop) {
  return *std::ranges::find_if(loop.regions[0], [](const Op& op) { return !has(op.code, pure); });
}

void emit_versions(Builder& builder, Value condition, const Op& better, const Op& loop) {
  Op choice{
      .code = Opcode::branch, .operands = {condition}, .results = loop.results, .label = builder.new_label()};
  for (const Op* version : {&better, &loop}) {
    Op copy = Cloner(builder).clone(*version);
    Op exit{.code = Opcode::exit, .operands = copy.results, .label = choice.label};
    choice.regions.push_back({std::move(copy), std::move(exit)});
  }
  builder.emit(std::move(choice));
}

bool only_leaves(const Op& branch) {
  if (branch.code != Opcode::branch || !branch.results.empty()) return false;
  const Op& taken = branch.regions[0].front();
  const Op& other = branch.regions[1].front();
  return taken.code == Opcode::exit && taken.label != branch.label && other.code == Opcode::exit &&
         other.label == branch.label;
}

Condition condition_of(const Op& branch, const std::vector<const Op*>& definitions) {
  const Op* test = definitions[branch.operands[0]];
  const bool is_negated = test->code == Opcode::bit_xor && constant_of(*definitions[test->operands[1]]) == 1;
  return {is_negated ? definitions[test->operands[0]] : test, is_negated};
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
  if (!only_leaves(branch)) return std::nullopt;
  return loop_test(loop, branch, condition_of(branch, definitions), definitions);
}

std::optional<LoopTest> loop_test(const Op& loop, const Op& branch, Condition condition,
                                  const std::vector<const Op*>& definitions) {
  const auto [test, is_negated] = condition;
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

std::optional<std::size_t> fixed_steps(const Op& loop, const Function& kernel,
                                       const std::vector<const Op*>& definitions, std::size_t max_steps) {
  const Region& body = loop.regions[0];
  std::size_t repeats = 0;
  for_each_op(body,
              [&](const Op& op) { repeats += op.code == Opcode::repeat && op.label == loop.label ? 1 : 0; });
  if (!only_leaves(first_impure_op(loop)) || repeats != 1 || body.back().code != Opcode::repeat ||
      body.back().label != loop.label)
    return std::nullopt;

  std::map<Value, std::uint64_t> numbers;
  const auto look_up = [&](Value value) {
    const auto found = numbers.find(value);
    return found != numbers.end() ? found->second : constant_of(*definitions[value]);
  };
  for (std::size_t steps = 0; steps <= max_steps; ++steps) {
    const std::vector<Value>& passed = steps == 0 ? loop.operands : body.back().operands;
    std::map<Value, std::uint64_t> parameters;
    for (std::size_t i = 0; i < passed.size(); ++i) {
      if (const auto known = look_up(passed[i])) parameters[loop.parameters[i]] = *known;
    }
    numbers = std::move(parameters);
    for (const Op& op : body) {
      if ((op.code < Opcode::add || op.code > Opcode::urem) && !compares_integers(op.code)) continue;
      const auto a = look_up(op.operands[0]);
      const auto b = look_up(op.operands[1]);
      const auto result = a && b ? evaluate(op.code, kernel.types[op.operands[0]], *a, *b) : std::nullopt;
      if (result) numbers[op.result()] = truncate(*result, kernel.types[op.result()]);
    }
    const auto leaves = look_up(first_impure_op(loop).operands[0]);
    if (leaves != 0) return leaves ? std::optional(steps) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace kw::passes
