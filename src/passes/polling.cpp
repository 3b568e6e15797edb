#include "passes/polling.hpp"

#include <map>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {

using namespace ir;

std::set<ObjectId> polled_objects(const Op& loop) {
  std::map<Value, ObjectId> origins;
  std::set<ObjectId> polled;
  for_each_op(loop.regions[0], [&](const Op& op) {
    if (reads_memory(op) && (op.code == Opcode::atomic || op.access.is_volatile))
      origins[op.result()] = op.object;
    for (const Value operand : op.operands) {
      const auto origin = origins.find(operand);
      if (origin == origins.end()) continue;
      if (op.code == Opcode::branch || op.code == Opcode::repeat) polled.insert(origin->second);
      if (has(op.code, pure)) origins[op.result()] = origin->second;
    }
  });
  return polled;
}

}  // namespace kw::passes
