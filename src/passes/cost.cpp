#include "passes/cost.hpp"

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {

using namespace ir;

bool is_cheap(const Op& op) {
  if (op.code != Opcode::math) return has(op.code, pure);
  const auto function = static_cast<MathFunction>(op.immediate);
  return function <= MathFunction::sqrt || function == MathFunction::copysign ||
         function == MathFunction::fmin || function == MathFunction::fmax;
}

std::size_t code_size(const Region& region) {
  constexpr std::size_t inlined_function = 40;
  constexpr std::size_t any_other = 5;
  std::size_t size = 0;
  for_each_op(region, [&](const Op& op) {
    if (is_cheap(op) || has(op.code, has_label)) {
      ++size;
    } else {
      size += op.code == Opcode::math ? inlined_function : any_other;
    }
  });
  return size;
}

}  // namespace kw::passes
