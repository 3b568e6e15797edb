// Decides whether two devices' floats are the same result, rounded differently.
#pragma once

#include <bitset>
#include <optional>
#include <string>

#include <kernway/runtime/verify.hpp>

#include "ir/module.hpp"

namespace kw::detail {

/// The number of floats from one to the other. Both are finite, and the zeros count as one.
template <class Float>
double ulp_distance(Float one, Float other);

/// A finite number's exponent as a double stores it, from 0 to 2046.
unsigned binade_of(double number);
inline constexpr unsigned binade_count = 2048;

class FloatJudge {
 public:
  /// Throws kw::Error, naming the field, if `given` is out of range.
  FloatJudge(const ir::Function& kernel, const std::optional<Tolerance>& given);

  /// Whether the verdicts depend on `typical` and on add_input().
  [[nodiscard]] bool allows_for_cancellation() const { return may_cancel_; }
  /// Shows it a number that the kernel may read.
  void add_input(double number) { input_binades_.set(binade_of(number)); }

  /// `typical` is the size of this result's like in the other elements.
  template <class Float>
  [[nodiscard]] bool agree(Float expected, Float actual, double typical) const;

  [[nodiscard]] std::string in_words() const;
  /// Whether strict math would leave the devices less freedom.
  [[nodiscard]] bool strict_would_help() const { return strict_would_help_; }

 private:
  [[nodiscard]] bool is_residue_of_fusing(double one, double other, int digits) const;

  Tolerance tolerance_;
  bool is_given_ = false;
  bool strict_would_help_ = false;
  bool zeros_have_signs_ = false;
  bool may_cancel_ = false;
  bool may_fuse_ = false;
  bool may_flush_ = false;
  /// A double may then hold no more than a float's digits.
  bool widens_floats_ = false;
  std::bitset<binade_count> input_binades_;
};

}  // namespace kw::detail
