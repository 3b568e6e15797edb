#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir/module.hpp"

namespace kw::passes {

/// An operation without effects, as a value that can be compared.
struct Expression {
  ir::Opcode code = ir::Opcode::unreachable;
  ir::Type type = ir::Type::boolean;
  std::array<ir::Value, 3> operands = {ir::none, ir::none, ir::none};
  std::uint64_t immediate = 0;
  ir::ObjectId object = ir::none;

  bool operator==(const Expression&) const = default;
};

/// What folding needs from the pass that uses it.
class FoldContext {
 public:
  FoldContext() = default;
  FoldContext(const FoldContext&) = delete;
  FoldContext& operator=(const FoldContext&) = delete;
  virtual ~FoldContext() = default;

  /// Its code is `unreachable` for a value that no expression defines.
  [[nodiscard]] virtual Expression expression_of(ir::Value value) const = 0;
  /// Folds the expression in turn, and emits it if need be.
  virtual ir::Value make(Expression expression) = 0;
};

/// An operation from `add` to `urem`, or a comparison of integers, on constants of this type. None if it
/// would trap.
std::optional<std::uint64_t> evaluate(ir::Opcode code, ir::Type type, std::uint64_t a, std::uint64_t b);

/// A simpler value that equals the expression, if one is known. Float arithmetic is left to the back ends,
/// which know the math mode.
std::optional<ir::Value> fold(FoldContext& context, const Expression& expression);

}  // namespace kw::passes
