// What expressions of every category share.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lowering.hpp"

namespace kw::frontend {

using namespace clang;

/// Skips the nodes that only wrap another, and evaluates the left side of commas.
const Expr* Lowering::unwrap(const Expr* expression) {
  for (;;) {
    expression = expression->IgnoreParens();
    if (const auto* full = dyn_cast<ExprWithCleanups>(expression)) {
      expression = full->getSubExpr();
    } else if (const auto* constant = dyn_cast<ConstantExpr>(expression);
               constant != nullptr && !constant->hasAPValueResult()) {
      expression = constant->getSubExpr();
    } else if (const auto* bound = dyn_cast<CXXBindTemporaryExpr>(expression)) {
      expression = bound->getSubExpr();
    } else if (const auto* defaulted = dyn_cast<CXXDefaultArgExpr>(expression)) {
      expression = defaulted->getExpr();
    } else if (const auto* substituted = dyn_cast<SubstNonTypeTemplateParmExpr>(expression)) {
      expression = substituted->getReplacement();
    } else if (const auto* rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expression)) {
      expression = rewritten->getSemanticForm();
    } else if (const auto* list = dyn_cast<InitListExpr>(expression);
               list != nullptr && list->isTransparent()) {
      expression = list->getInit(0);
    } else if (const auto* comma = dyn_cast<BinaryOperator>(expression);
               comma != nullptr && comma->isCommaOp()) {
      discard(comma->getLHS());
      expression = comma->getRHS();
    } else if (const auto* conversion = dyn_cast<CastExpr>(expression);
               conversion != nullptr &&
               llvm::is_contained({CK_NoOp, CK_UserDefinedConversion, CK_ConstructorConversion},
                                  conversion->getCastKind()) &&
               conversion->isGLValue() == conversion->getSubExpr()->isGLValue()) {
      expression = conversion->getSubExpr();
    } else {
      return expression;
    }
  }
}

void Lowering::discard(const Expr* expression) {
  expression = unwrap(expression);
  const Focus focus(*this, expression->getExprLoc());
  const auto* invocation = dyn_cast<CallExpr>(expression);
  if (invocation != nullptr && lower_output(*invocation)) return;
  if (const auto* choice = dyn_cast<ConditionalOperator>(expression)) {
    conditional(*choice, {}, [&](const Expr* arm) {
      discard(arm);
      return Values{};
    });
  } else if (isa<DeclRefExpr>(expression)) {
    return;
  } else if (expression->isGLValue()) {
    place(expression);
  } else if (is_aggregate(expression->getType())) {
    new_temporary(expression);
  } else {
    scalar(expression);
  }
}

Lowering::Values Lowering::branch_expression(Value condition, const std::vector<ir::Type>& types,
                                             const std::function<Values(bool)>& lower_arm) {
  const llvm::SaveAndRestore conditionally(temporaries_.is_conditional, true);
  return builder_.branch(
      condition, types, [&](ir::Label) { return lower_arm(true); },
      [&](ir::Label) { return lower_arm(false); });
}

Lowering::Values Lowering::conditional(const ConditionalOperator& node, const std::vector<ir::Type>& types,
                                       const std::function<Values(const Expr*)>& lower_arm) {
  const auto lower = [&](bool taken) { return lower_arm(taken ? node.getTrueExpr() : node.getFalseExpr()); };
  if (const auto known = known_truth(node.getCond())) return lower(*known);
  return branch_expression(scalar(node.getCond()), types, lower);
}

}  // namespace kw::frontend
