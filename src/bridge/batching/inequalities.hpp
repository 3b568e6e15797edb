// Proves linear inequalities over the integers from those that are known. What it cannot prove may still
// hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace kw::detail {

using Wide = __int128_t;
using Symbol = std::uint32_t;

/// A constant plus multiples of symbols. It does not wrap.
struct Sum {
  Sum() = default;
  Sum(Wide constant) : constant(constant) {}  // NOLINT(*-explicit-*): a number is a sum.

  std::map<Symbol, Wide> terms;
  Wide constant = 0;
  /// Some symbol in it stands for a function of the item's position that is not linear.
  bool is_murky = false;

  [[nodiscard]] bool is_constant() const { return terms.empty() && !is_murky; }
  [[nodiscard]] Wide factor_of(Symbol symbol) const;
  /// Small enough that multiplying it by another's factor cannot overflow.
  [[nodiscard]] bool is_tame() const;
  /// Of the factors; 0 if there are none.
  [[nodiscard]] Wide common_divisor() const;
  /// Rounds down. The divisor is positive, and divides every factor.
  [[nodiscard]] Sum divided(Wide divisor) const;

  friend Sum operator+(Sum left, const Sum& right);
  friend Sum operator*(Sum sum, Wide factor);
  friend Sum operator-(const Sum& left, const Sum& right) { return left + right * -1; }
  friend bool operator==(const Sum&, const Sum&) = default;
};

class Inequalities {
 public:
  /// A new symbol, from `low` to `high`.
  Sum symbol(Wide low, Wide high);

  /// A fact is a sum that is 0 or more. These two differ in whether `forget_since` drops it.
  void assume(const Sum& fact);
  void assume_always(const Sum& fact) { axioms_.push_back(fact); }

  [[nodiscard]] std::size_t mark() const { return facts_.size(); }
  [[nodiscard]] std::span<const Sum> since(std::size_t mark) const { return std::span(facts_).subspan(mark); }
  void forget_since(std::size_t mark) { facts_.resize(mark); }

  /// That it is 0 or more.
  [[nodiscard]] bool proves(const Sum& goal) const;
  [[nodiscard]] bool proves_within(const Sum& sum, Wide low, Wide high) const {
    return proves(sum - low) && proves(high - sum);
  }
  /// By the ranges of its symbols alone. The sum is tame.
  [[nodiscard]] Wide least(const Sum& sum) const;
  /// The least bound that it can prove, from 0 to `limit`.
  [[nodiscard]] std::optional<Wide> upper_bound(const Sum& sum, Wide limit) const;

 private:
  struct Range {
    Wide low;
    Wide high;
  };

  [[nodiscard]] std::span<const Sum> recent_facts() const;
  [[nodiscard]] Wide least_of(Symbol symbol, Wide factor) const;
  bool search(const Sum& goal, int facts_left, int& steps_left) const;

  std::vector<Range> ranges_;
  std::vector<Sum> axioms_;
  std::vector<Sum> facts_;
};

/// The symbol of what Inequalities::symbol returned.
inline Symbol only_symbol(const Sum& sum) { return sum.terms.begin()->first; }

}  // namespace kw::detail
