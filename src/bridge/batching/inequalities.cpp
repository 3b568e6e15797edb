#include "bridge/batching/inequalities.hpp"

#include <algorithm>
#include <utility>

namespace kw::detail {
namespace {

// These keep the time for a kernel in proportion to its length.
constexpr int max_facts_in_a_proof = 5;
constexpr int max_steps_in_a_proof = 400;
constexpr std::size_t max_facts_searched = 96;

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

Sum reduced(const Sum& sum) { return sum.terms.empty() ? sum : sum.divided(sum.common_divisor()); }

}  // namespace

Wide Sum::factor_of(Symbol symbol) const {
  const auto found = terms.find(symbol);
  return found == terms.end() ? 0 : found->second;
}

bool Sum::is_tame() const {
  return terms.size() <= 32 && magnitude(constant) < Wide{1} << 72 &&
         std::ranges::all_of(terms, [](const auto& term) { return magnitude(term.second) < Wide{1} << 50; });
}

Wide Sum::common_divisor() const {
  Wide divisor = 0;
  for (const auto& [symbol, factor] : terms) {
    for (Wide rest = magnitude(factor); rest != 0;) rest = std::exchange(divisor, rest) % rest;
  }
  return divisor;
}

Sum Sum::divided(Wide divisor) const {
  Sum quotient = *this;
  for (auto& [symbol, factor] : quotient.terms) factor /= divisor;
  quotient.constant = constant / divisor - (constant % divisor < 0 ? 1 : 0);
  return quotient;
}

Sum operator+(Sum left, const Sum& right) {
  left.constant += right.constant;
  left.is_murky |= right.is_murky;
  for (const auto& [symbol, factor] : right.terms) {
    left.terms[symbol] += factor;
    if (left.terms[symbol] == 0) left.terms.erase(symbol);
  }
  return left;
}

Sum operator*(Sum sum, Wide factor) {
  if (factor == 0) return {};
  sum.constant *= factor;
  for (auto& term : sum.terms) term.second *= factor;
  return sum;
}

Sum Inequalities::symbol(Wide low, Wide high) {
  Sum sum;
  sum.terms[static_cast<Symbol>(ranges_.size())] = 1;
  ranges_.push_back({low, high});
  return sum;
}

std::span<const Sum> Inequalities::recent_facts() const {
  return std::span(facts_).last(std::min(facts_.size(), max_facts_searched));
}

void Inequalities::assume(const Sum& fact) {
  if (fact.terms.empty() || !fact.is_tame()) return;
  Sum simplest = reduced(fact);
  if (std::ranges::count(recent_facts(), simplest) == 0) facts_.push_back(std::move(simplest));
}

bool Inequalities::proves(const Sum& goal) const {
  // Short proofs first, so that a fruitless long way cannot use up the steps.
  int steps_left = max_steps_in_a_proof;
  for (int facts = 0; facts <= max_facts_in_a_proof; ++facts) {
    if (search(goal, facts, steps_left)) return true;
  }
  return false;
}

Wide Inequalities::least_of(Symbol symbol, Wide factor) const {
  return factor * (factor > 0 ? ranges_[symbol].low : ranges_[symbol].high);
}

Wide Inequalities::least(const Sum& sum) const {
  Wide total = sum.constant;
  for (const auto& [symbol, factor] : sum.terms) total += least_of(symbol, factor);
  return total;
}

// Eliminates the youngest symbol, by its range or by a fact that bounds it from the side that matters.
bool Inequalities::search(const Sum& goal, int facts_left, int& steps_left) const {
  if (!goal.is_tame()) return false;
  if (least(goal) >= 0) return true;
  if (goal.terms.empty() || facts_left == 0 || --steps_left < 0) return false;

  const auto [pivot, factor] = *goal.terms.rbegin();
  for (const std::span<const Sum> facts : {recent_facts(), std::span(axioms_)}) {
    for (const Sum& fact : facts) {
      const Wide other = fact.factor_of(pivot);
      if (other == 0 || (other > 0) != (factor > 0)) continue;
      if (search(reduced(goal * magnitude(other) - fact * magnitude(factor)), facts_left - 1, steps_left))
        return true;
    }
  }
  Sum rest = goal;
  rest.terms.erase(pivot);
  return search(rest + least_of(pivot, factor), facts_left, steps_left);
}

std::optional<Wide> Inequalities::upper_bound(const Sum& sum, Wide limit) const {
  if (!proves(limit - sum)) return std::nullopt;
  if (sum.terms.empty()) return std::max<Wide>(sum.constant, 0);
  for (Wide low = 0; low < limit;) {
    if (const Wide middle = (low + limit) / 2; proves(middle - sum)) {
      limit = middle;
    } else {
      low = middle + 1;
    }
  }
  return limit;
}

}  // namespace kw::detail
