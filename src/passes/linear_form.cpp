#include "passes/linear_form.hpp"

#include <algorithm>
#include <optional>

#include "ir/traits.hpp"

namespace kw::passes {

using namespace ir;

namespace {

std::optional<LinearForm> multiplied(const LinearForm& x, const LinearForm& y) {
  constexpr std::size_t max_products = 4;
  if (x.terms.size() * y.terms.size() > max_products) return std::nullopt;
  LinearForm product;
  product.add(x, y.constant);
  product.add({.terms = y.terms}, x.constant);
  for (const auto& [left, left_factor] : x.terms) {
    for (const auto& [right, right_factor] : y.terms) {
      if (left[1] != none || right[1] != none) return std::nullopt;
      product.add({.terms = {{{std::min(left[0], right[0]), std::max(left[0], right[0])}, left_factor}}},
                  right_factor);
    }
  }
  return product;
}

LinearForm expand(Value value, const std::vector<const Op*>& definitions, unsigned depth) {
  const Op& op = *definitions[value];
  if (op.code == Opcode::constant) return {.constant = op.immediate};
  LinearForm whole{.terms = {{{value, none}, 1}}};
  if (depth == 0 || !adds_or_multiplies(op.code)) return whole;
  LinearForm left = expand(op.operands[0], definitions, depth - 1);
  const LinearForm right = expand(op.operands[1], definitions, depth - 1);
  if (op.code == Opcode::mul) return multiplied(left, right).value_or(whole);
  left.add(right, op.code == Opcode::add ? 1 : ~std::uint64_t{0});
  return left;
}

}  // namespace

void LinearForm::add(const LinearForm& other, std::uint64_t times) {
  constant += other.constant * times;
  for (const auto& [term, factor] : other.terms) {
    terms[term] += factor * times;
    if (terms[term] == 0) terms.erase(term);
  }
}

std::uint64_t LinearForm::factor_of(Value value) const {
  const auto found = terms.find({value, none});
  return found != terms.end() ? found->second : 0;
}

LinearForm linear_form(Value value, const std::vector<const Op*>& definitions) {
  constexpr unsigned max_depth = 8;
  return expand(value, definitions, max_depth);
}

}  // namespace kw::passes
