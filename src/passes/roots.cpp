#include "passes/roots.hpp"

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {

using namespace ir;

std::vector<Roots> find_roots(const Function& kernel) {
  // One extra node stands for all of memory, since unions and memcpy move pointers unseen.
  const auto memory = static_cast<Value>(kernel.types.size());
  std::vector<std::vector<Value>> successors(memory + 1);
  std::vector<std::pair<Value, ObjectId>> pending{{memory, none}};
  const auto is_pointer = [&](Value value) { return kernel.types[value] == Type::ptr; };
  const auto flow = [&](const std::vector<Value>& from, const std::vector<Value>& to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (is_pointer(from[i])) successors[from[i]].push_back(to[i]);
    }
  };
  const std::vector<const Op*> named = constructs(kernel);
  for_each_op(kernel.body, [&](const Op& op) {
    if (op.code == Opcode::loop) {
      flow(op.operands, op.parameters);
    } else if (has(op.code, jumps) && !op.operands.empty()) {
      flow(op.operands, receivers(op, *named[op.label]));
    } else if (op.code == Opcode::store) {
      flow({op.operands[1]}, {memory});
    } else if (!op.regions.empty() || op.results.empty() || !is_pointer(op.result())) {
      return;
    } else if (op.code == Opcode::load) {
      successors[memory].push_back(op.result());
    } else if (op.operands.empty()) {
      pending.emplace_back(op.result(), op.object);
    } else {
      flow(op.operands, std::vector<Value>(op.operands.size(), op.result()));
    }
  });

  std::vector<Roots> roots(memory + 1);
  while (!pending.empty()) {
    const auto [value, root] = pending.back();
    pending.pop_back();
    if (!roots[value].insert(root).second) continue;
    for (const Value next : successors[value]) pending.emplace_back(next, root);
  }
  roots.pop_back();
  return roots;
}

}  // namespace kw::passes
