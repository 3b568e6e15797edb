// Expressions whose value is one number, one pointer or void.
#include "frontend/lowering.hpp"

namespace kw::frontend {

using namespace clang;
using ir::Opcode;

namespace {

Opcode integer_opcode(BinaryOperatorKind operation, bool is_signed) {
  switch (operation) {
    case BO_Add:
      return Opcode::add;
    case BO_Sub:
      return Opcode::sub;
    case BO_Mul:
      return Opcode::mul;
    case BO_Div:
      return is_signed ? Opcode::sdiv : Opcode::udiv;
    case BO_Rem:
      return is_signed ? Opcode::srem : Opcode::urem;
    case BO_Shl:
      return Opcode::shl;
    case BO_Shr:
      return is_signed ? Opcode::ashr : Opcode::lshr;
    case BO_And:
      return Opcode::bit_and;
    case BO_Or:
      return Opcode::bit_or;
    default:
      return Opcode::bit_xor;
  }
}

Opcode float_opcode(BinaryOperatorKind operation) {
  if (operation == BO_Add || operation == BO_Sub) return operation == BO_Add ? Opcode::fadd : Opcode::fsub;
  return operation == BO_Mul ? Opcode::fmul : Opcode::fdiv;
}

/// PTX's cvt saturates. nvcc converts to 32 bits at least, and then truncates.
ir::Value convert_as_card_does(ir::Builder& b, ir::Value number, ir::Type to, bool is_signed) {
  const ir::Type from = b.type_of(number);
  const ir::Type wide = to == ir::Type::i64 ? to : ir::Type::i32;
  const std::uint64_t top_bit = std::uint64_t{1} << (ir::bit_width(wide) - 1);
  const auto half_range = static_cast<double>(top_bit);
  const ir::Value is_low = b.binary(Opcode::fle, number, b.floating(from, is_signed ? -half_range : 0));
  const ir::Value is_high = b.binary(Opcode::fle, b.floating(from, half_range * (is_signed ? 1 : 2)), number);
  ir::Value result = b.convert(is_signed ? Opcode::float_to_signed : Opcode::float_to_unsigned, number, wide);
  result = b.select(is_low, b.constant(wide, is_signed ? top_bit : 0), result);
  result = b.select(is_high, b.constant(wide, is_signed ? top_bit - 1 : ~std::uint64_t{0}), result);
  const std::uint64_t of_nan = from == ir::Type::f64 || wide == ir::Type::i64 ? top_bit : 0;
  return b.resize(b.select(b.binary(Opcode::fne, number, number), b.constant(wide, of_nan), result), to,
                  false);
}

}  // namespace

ir::Value Lowering::scalar(const Expr* expression) {
  expression = unwrap(expression);
  const Focus focus(*this, expression->getExprLoc());
  const QualType type = expression->getType();
  if (type->isAnyComplexType()) require_scalar(type);
  if (expression->isGLValue()) return read(expression);
  if (const auto* node = dyn_cast<CastExpr>(expression)) return lower_cast(*node);
  if (const auto* node = dyn_cast<UnaryOperator>(expression)) return lower_unary(*node);
  if (const auto* node = dyn_cast<BinaryOperator>(expression)) return lower_binary(*node);
  if (const auto* node = dyn_cast<CallExpr>(expression)) return call(*node);
  if (isa<CXXThisExpr>(expression) && this_ != ir::none) return this_;
  if (isa<ArrayInitIndexExpr>(expression)) return array_init_index_;
  if (const auto* node = dyn_cast<ConditionalOperator>(expression); node != nullptr && !type->isVoidType()) {
    return conditional(*node, {type_of(type)}, [&](const Expr* arm) { return Values{scalar(arm)}; })[0];
  }
  if (const auto* node = dyn_cast<CXXNewExpr>(expression);
      node != nullptr && node->getOperatorNew()->isReservedGlobalPlacementOperator() && !node->isArray()) {
    const Value address = scalar(node->getPlacementArg(0));
    if (node->hasInitializer()) initialize({address}, node->getInitializer());
    return address;
  }
  if (type->isVoidType() && isa<CXXScalarValueInitExpr, InitListExpr, ConstantExpr>(expression))
    return ir::none;
  if (const auto* node = dyn_cast<InitListExpr>(expression); node != nullptr && node->getNumInits() == 1)
    return scalar(node->getInit(0));
  if (const auto* node = dyn_cast<MemberExpr>(expression);
      node != nullptr && isa<EnumConstantDecl>(node->getMemberDecl())) {
    discard(node->getBase());
    return scalar_constant(APValue(cast<EnumConstantDecl>(node->getMemberDecl())->getInitVal()), type);
  }
  // Literals, enumerators, sizeof, traits and the like.
  if (const auto value = evaluate(expression)) return scalar_constant(*value, type);
  refuse_node(*expression);
}

ir::Value Lowering::read(const Expr* lvalue) {
  lvalue = unwrap(lvalue);
  const Focus focus(*this, lvalue->getExprLoc());
  if (const auto* node = dyn_cast<ConditionalOperator>(lvalue)) {
    return conditional(*node, {type_of(lvalue->getType())},
                       [&](const Expr* arm) { return Values{scalar(arm)}; })[0];
  }
  if (const auto* node = dyn_cast<DeclRefExpr>(lvalue);
      node != nullptr && variables_.count(node->getDecl()) == 0) {
    if (const auto value = evaluate(node)) return scalar_constant(*value, node->getType());
  }
  if (const auto* node = dyn_cast<MemberExpr>(lvalue)) {
    if (const auto position = position_member(*node)) return *position;
  }
  return load(place(lvalue), lvalue->getType());
}

ir::Value Lowering::index(const Expr* expression) {
  return builder_.resize(scalar(expression), ir::Type::i64, is_signed(expression->getType()));
}

ir::Value Lowering::convert(Value value, QualType from, QualType to) {
  const ir::Type source = builder_.type_of(value);
  const ir::Type target = type_of(to);
  if (source == target) return value;
  if (target == ir::Type::boolean) {
    if (source == ir::Type::ptr)
      return builder_.logical_not(builder_.convert(Opcode::is_null, value, target));
    return builder_.binary(ir::is_float(source) ? Opcode::fne : Opcode::ne, value,
                           builder_.constant(source, 0));
  }
  if (source == ir::Type::ptr)
    return builder_.resize(builder_.convert(Opcode::pointer_bits, value, ir::Type::i64), target, false);
  if (ir::is_float(source) && ir::is_float(target)) return builder_.convert(Opcode::fconvert, value, target);
  if (ir::is_float(source)) {
    // Library code, which has no location, keeps its numbers in range.
    if (unit_.is_cuda() && builder_.location().line != 0)
      return convert_as_card_does(builder_, value, target, is_signed(to));
    return builder_.convert(is_signed(to) ? Opcode::float_to_signed : Opcode::float_to_unsigned, value,
                            target);
  }
  if (ir::is_float(target))
    return builder_.convert(is_signed(from) ? Opcode::signed_to_float : Opcode::unsigned_to_float, value,
                            target);
  return builder_.resize(value, target, is_signed(from));
}

ir::Value Lowering::lower_cast(const CastExpr& node) {
  const Expr* operand = node.getSubExpr();
  switch (node.getCastKind()) {
    case CK_LValueToRValue:
    case CK_NoOp:
      return scalar(operand);
    case CK_ToVoid:
      discard(operand);
      return ir::none;
    case CK_NullToPointer:
      discard(operand);
      return builder_.constant(type_of(node.getType()), 0);
    case CK_ArrayToPointerDecay:
      return place(operand).address;
    case CK_FloatingCast:
    case CK_FloatingToIntegral:
    case CK_IntegralCast:
      // Library constants such as M_PIl pass through types that kernels do not have.
      if (unit_.size_of(operand->getType()) > 8 ||
          operand->getType()->isSpecificBuiltinType(BuiltinType::LongDouble)) {
        if (const auto value = evaluate(&node)) return scalar_constant(*value, node.getType());
      }
      [[fallthrough]];
    case CK_IntegralToBoolean:
    case CK_IntegralToFloating:
    case CK_FloatingToBoolean:
    case CK_PointerToBoolean:
    case CK_PointerToIntegral:
      return convert(scalar(operand), operand->getType(), node.getType());
    case CK_LValueToRValueBitCast: {
      Place source = place(operand);
      source.access.is_unaligned |=
          unit_.alignment_of(operand->getType()) < unit_.alignment_of(node.getType());
      return load(source, node.getType());
    }
    case CK_BitCast:
    case CK_DerivedToBase:
    case CK_UncheckedDerivedToBase:
    case CK_BaseToDerived:
      require_scalar(node.getType());
      return cast_address(node, scalar(operand), operand->getType()->getPointeeType(),
                          node.getType()->getPointeeType());
    case CK_IntegralToPointer:
      refuse("an integer cannot become a pointer in a kernel; add an index to a pointer or a span");
    default:
      require_scalar(operand->getType());
      require_scalar(node.getType());
      refuse_node(node);
  }
}

ir::Value Lowering::stepped(Value value, QualType type, bool upwards) {
  const ir::Type held = builder_.type_of(value);
  const std::uint64_t step = upwards ? 1 : ~std::uint64_t{0};
  if (held == ir::Type::ptr)
    return builder_.advance(value, builder_.i64(step), unit_.size_of(type->getPointeeType()));
  if (ir::is_float(held))
    return builder_.binary(Opcode::fadd, value, builder_.floating(held, upwards ? 1 : -1));
  return builder_.binary(Opcode::add, value, builder_.constant(held, step));
}

ir::Value Lowering::lower_unary(const UnaryOperator& node) {
  const Expr* operand = node.getSubExpr();
  const ir::Type type = type_of(node.getType());
  switch (node.getOpcode()) {
    case UO_AddrOf:
      return place(operand).address;
    case UO_Plus:
      return scalar(operand);
    case UO_Minus:
      if (ir::is_float(type)) return builder_.unary(Opcode::fneg, scalar(operand));
      return builder_.binary(Opcode::sub, builder_.constant(type, 0), scalar(operand));
    case UO_Not:
    case UO_LNot:
      return builder_.binary(Opcode::bit_xor, scalar(operand), builder_.constant(type, ~std::uint64_t{0}));
    case UO_Real:
    case UO_Imag:
      if (!operand->getType()->isAnyComplexType()) refuse_node(node);
      return load(part_place(place(operand), operand->getType(), node.getOpcode() == UO_Imag),
                  node.getType());
    case UO_PostInc:
    case UO_PostDec: {
      const Place target = place(operand);
      const Value old_value = load(target, operand->getType());
      store(target, stepped(old_value, operand->getType(), node.isIncrementOp()));
      return old_value;
    }
    default:
      require_scalar(operand->getType());
      refuse_node(node);
  }
}

ir::Value Lowering::compare(BinaryOperatorKind operation, Value left, Value right, bool is_signed) {
  if (builder_.type_of(left) == ir::Type::ptr) {
    const Value distance =
        builder_.emit({.code = Opcode::difference, .operands = {left, right}}, ir::Type::i64);
    return compare(operation, distance, builder_.i64(0), true);
  }
  if (operation == BO_GT || operation == BO_GE)
    return compare(BinaryOperator::reverseComparisonOp(operation), right, left, is_signed);
  const auto choose = [&](Opcode for_floats, Opcode for_signed, Opcode for_unsigned) {
    return builder_.binary(
        ir::is_float(builder_.type_of(left)) ? for_floats : (is_signed ? for_signed : for_unsigned), left,
        right);
  };
  if (operation == BO_EQ) return choose(Opcode::feq, Opcode::eq, Opcode::eq);
  if (operation == BO_NE) return choose(Opcode::fne, Opcode::ne, Opcode::ne);
  return operation == BO_LT ? choose(Opcode::flt, Opcode::slt, Opcode::ult)
                            : choose(Opcode::fle, Opcode::sle, Opcode::ule);
}

ir::Value Lowering::arithmetic(BinaryOperatorKind operation, Value left, QualType left_type, Value right,
                               QualType right_type) {
  if (right_type->isPointerType() && !left_type->isPointerType())
    return arithmetic(operation, right, right_type, left, left_type);
  if (left_type->isPointerType()) {
    const std::uint64_t stride = std::max<std::uint64_t>(unit_.size_of(left_type->getPointeeType()), 1);
    if (right_type->isPointerType()) {
      const Value bytes =
          builder_.emit({.code = Opcode::difference, .operands = {left, right}}, ir::Type::i64);
      return builder_.binary(Opcode::sdiv, bytes, builder_.i64(stride));
    }
    const Value steps = builder_.resize(right, ir::Type::i64, is_signed(right_type));
    return builder_.advance(
        left, operation == BO_Sub ? builder_.binary(Opcode::sub, builder_.i64(0), steps) : steps, stride);
  }
  const ir::Type type = builder_.type_of(left);
  if (ir::is_float(type)) return builder_.binary(float_opcode(operation), left, right);
  const Opcode code = integer_opcode(operation, is_signed(left_type));
  right = builder_.resize(right, type, false);
  if (!unit_.is_cuda() || !BinaryOperator::isShiftOp(operation)) return builder_.binary(code, left, right);
  // A card shifts all bits out, which lane masks such as (1u << count) - 1 rely on.
  const Value last = builder_.constant(type, ir::bit_width(type) - 1);
  const Value is_within = builder_.binary(Opcode::ule, right, last);
  if (code == Opcode::ashr) return builder_.binary(code, left, builder_.select(is_within, right, last));
  return builder_.select(is_within, builder_.binary(code, left, right), builder_.constant(type, 0));
}

ir::Value Lowering::lower_logical(const BinaryOperator& node) {
  const bool decisive = node.getOpcode() == BO_LOr;
  // Asking at every link of a chain would take quadratic time.
  if (const auto known = isa<BinaryOperator>(node.getLHS()) ? std::nullopt : known_truth(node.getLHS())) {
    return *known == decisive ? builder_.boolean(decisive) : scalar(node.getRHS());
  }
  return branch_expression(scalar(node.getLHS()), {ir::Type::boolean}, [&](bool left) {
    return Values{left == decisive ? builder_.boolean(decisive) : scalar(node.getRHS())};
  })[0];
}

ir::Value Lowering::lower_binary(const BinaryOperator& node) {
  if (node.isLogicalOp()) return lower_logical(node);
  if (node.isPtrMemOp()) require_scalar(node.getRHS()->getType());
  const Value left = scalar(node.getLHS());
  const Value right = scalar(node.getRHS());
  if (!node.isComparisonOp())
    return arithmetic(node.getOpcode(), left, node.getLHS()->getType(), right, node.getRHS()->getType());
  const auto is_null = [&](const Expr* side) {
    return side->IgnoreParenImpCasts()->isNullPointerConstant(unit_.ast(), Expr::NPC_NeverValueDependent) !=
           Expr::NPCK_NotNull;
  };
  if (node.isEqualityOp() && builder_.type_of(left) == ir::Type::ptr &&
      (is_null(node.getLHS()) || is_null(node.getRHS()))) {
    const Value result =
        builder_.convert(Opcode::is_null, is_null(node.getRHS()) ? left : right, ir::Type::boolean);
    return node.getOpcode() == BO_EQ ? result : builder_.logical_not(result);
  }
  return compare(node.getOpcode(), left, right, is_signed(node.getLHS()->getType()));
}

}  // namespace kw::frontend
