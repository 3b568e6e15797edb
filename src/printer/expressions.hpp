#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "printer/signature.hpp"

namespace kw::printer {

/// Spells values. One without effects that is used once, nearby, becomes part of the expression that uses it;
/// any other is a variable.
class Expressions {
 public:
  Expressions(const Plan& plan, const Signature& signature, Syntax& syntax);

  [[nodiscard]] bool is_inline(const ir::Op& op) const {
    return !op.results.empty() && is_inline_[op.result()];
  }
  [[nodiscard]] bool is_used(ir::Value value) const { return uses_[value] != 0; }
  void name(ir::Value value, std::string variable) { variables_[value] = std::move(variable); }
  /// Empty if it has none.
  [[nodiscard]] const std::string& variable(ir::Value value) const { return variables_[value]; }
  /// Whether the expression for `value` mentions one of the variables.
  [[nodiscard]] bool reads(ir::Value value, const std::set<std::string>& variables) const;

  Expression of(ir::Value value);
  /// For a place that converts to the value's type anyway, so that a constant needs no suffix.
  Expression untyped(ir::Value value);
  Expression negated(ir::Value condition);
  /// What a pure or dividing operation computes.
  Expression result_of(const ir::Op& op);

 private:
  void choose_inline(const ir::Region& region, const std::vector<const ir::Region*>& last_user,
                     std::vector<unsigned>& sizes);
  [[nodiscard]] std::optional<std::uint64_t> constant(ir::Value value) const;
  [[nodiscard]] ir::Type type_of(ir::Value value) const { return kernel_.types[value]; }

  Expression literal(ir::Type type, std::uint64_t bits);
  Expression as_signed(ir::Value value);
  /// In at least 32 bits, so that arithmetic on it wraps and does not overflow an int.
  Expression widened(ir::Value value);
  Expression input(const ir::Op& op);
  Expression arithmetic(const ir::Op& op);
  Expression shift(const ir::Op& op);
  Expression bits(const ir::Op& op);
  Expression floating(const ir::Op& op);
  Expression comparison(const ir::Op& op, bool is_negated);
  Expression conversion(const ir::Op& op);

  const ir::Function& kernel_;
  const Signature& signature_;
  Syntax& syntax_;
  std::vector<const ir::Op*> definitions_;
  std::vector<unsigned> uses_;
  std::vector<bool> is_inline_;
  std::vector<std::string> variables_;
};

/// The variable that a kernel declares for its global_id, local_id, group_id or group_size.
std::string position_variable(ir::Opcode code, std::uint64_t axis);

}  // namespace kw::printer
