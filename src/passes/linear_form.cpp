#include "passes/linear_form.hpp"

#include "passes/rewriter.hpp"

namespace kw::passes {

using namespace ir;

namespace {

void add_multiple(LinearForm& form, Value value, std::uint64_t factor,
                  const std::vector<const Op*>& definitions, unsigned depth) {
  const Op& op = *definitions[value];
  const auto add = [&](Value operand, std::uint64_t times) {
    add_multiple(form, operand, times, definitions, depth - 1);
  };
  const auto known = op.code == Opcode::mul ? constant_of(*definitions[op.operands[1]]) : std::nullopt;
  if (op.code == Opcode::constant) {
    form.constant += factor * op.immediate;
  } else if (depth > 0 && (op.code == Opcode::add || op.code == Opcode::sub)) {
    add(op.operands[0], factor);
    add(op.operands[1], op.code == Opcode::add ? factor : 0 - factor);
  } else if (depth > 0 && known) {
    add(op.operands[0], factor * *known);
  } else if ((form.terms[value] += factor) == 0) {
    form.terms.erase(value);
  }
}

}  // namespace

LinearForm linear_form(Value value, const std::vector<const Op*>& definitions) {
  constexpr unsigned max_depth = 8;
  LinearForm form;
  add_multiple(form, value, 1, definitions, max_depth);
  return form;
}

}  // namespace kw::passes
