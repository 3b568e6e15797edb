#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/cpu/target.hpp"
#include "codegen/cpu/vector_math_term.hpp"

namespace kw::codegen::cpu::math {

using Function = ir::MathFunction;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// One use of a math function. A lane's result never depends on the other lanes, nor on their number.
struct Call {
  const Target& target;
  Function function;
  std::vector<Term> operands;
  Term mask;  ///< The lanes whose results matter.

  [[nodiscard]] const Term& x() const { return operands[0]; }
  [[nodiscard]] const Term& y() const { return operands[1]; }
  [[nodiscard]] llvm::SmallVector<llvm::Value*> values() const {
    return llvm::map_to_vector(operands, [](const Term& operand) { return operand.value(); });
  }

  /// `usual`, but `rare()` in the lanes of `is_rare`. That code runs only if an active lane needs it.
  [[nodiscard]] Term unless(const Term& is_rare, const Term& usual, const std::function<Term()>& rare) const;
  /// Likewise, with the library's result.
  [[nodiscard]] Term unless(const Term& is_rare, const Term& usual) const;
};

/// Calls SLEEF or, where that has nothing accurate, the C library for each lane.
Term from_library(const Call& call);

/// Each gives inline code for the functions of its family that have some.
std::optional<Term> inline_exact(const Call& call);
std::optional<Term> inline_exponential(const Call& call);
std::optional<Term> inline_trigonometric(const Call& call);

}  // namespace kw::codegen::cpu::math
