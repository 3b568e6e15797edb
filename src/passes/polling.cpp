#include "passes/polling.hpp"

#include <map>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {

using namespace ir;

std::set<ObjectId> polled_objects(const Op& loop) {
  std::map<Value, std::set<ObjectId>> origins;
  std::set<ObjectId> polled;
  std::map<Label, const Op*> inner_constructs;
  for_each_op(loop.regions[0], [&](const Op& op) {
    if (!op.regions.empty()) inner_constructs[op.label] = &op;
    if (reads_memory(op) && (op.code == Opcode::atomic || op.access.is_volatile))
      origins[op.result()] = {op.object};
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const auto origin = origins.find(op.operands[i]);
      if (origin == origins.end()) continue;
      const auto add_to = [&](std::set<ObjectId>& to) {
        to.insert(origin->second.begin(), origin->second.end());
      };
      if (op.code == Opcode::branch || op.code == Opcode::repeat) add_to(polled);
      if (has(op.code, pure | divides)) add_to(origins[op.result()]);
      if (op.code == Opcode::loop) add_to(origins[op.parameters[i]]);
      if (op.code == Opcode::exit && inner_constructs.contains(op.label))
        add_to(origins[inner_constructs[op.label]->results[i]]);
    }
  });
  return polled;
}

}  // namespace kw::passes
