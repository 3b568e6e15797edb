// A math function is an instruction, inline code (exp and log of floats), a call to SLEEF, or, where SLEEF
// has nothing accurate, a call to the C library for each lane.
#include "codegen/cpu/vector_math.hpp"

#include <limits>
#include <numbers>
#include <optional>

#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include "ir/names.hpp"

namespace kw::codegen::cpu {
namespace {

using llvm::Value;
using Fn = ir::MathFunction;
using Operands = llvm::ArrayRef<Value*>;

constexpr double infinity = std::numeric_limits<double>::infinity();

std::optional<llvm::Intrinsic::ID> instruction_for(Fn function) {
  namespace id = llvm::Intrinsic;
  switch (function) {
    case Fn::fabs:
      return id::fabs;
    case Fn::floor:
      return id::floor;
    case Fn::ceil:
      return id::ceil;
    case Fn::trunc:
      return id::trunc;
    case Fn::round:
      return id::round;
    case Fn::rint:
      return id::nearbyint;
    case Fn::sqrt:
      return id::sqrt;
    case Fn::copysign:
      return id::copysign;
    case Fn::fmin:
      return id::minnum;
    case Fn::fmax:
      return id::maxnum;
    case Fn::fma:
      return id::fma;
    default:
      return std::nullopt;
  }
}

/// How SLEEF's name gives the routine's error in tenths of an ULP; empty where the C library does better.
std::string_view sleef_accuracy(Fn function) {
  switch (function) {
    case Fn::erfc:
      return "u15";
    case Fn::hypot:
      return "u05";
    case Fn::tgamma:
    case Fn::lgamma:
    case Fn::logb:
    case Fn::ilogb:
    case Fn::ldexp:
    case Fn::fmod:
    case Fn::remainder:
    case Fn::nextafter:
      return "";
    default:
      return "u10";
  }
}

/// Whether SLEEF gives infinity for some large arguments whose result is finite.
bool overflows_early(Fn function) {
  return llvm::is_contained(
      {Fn::sinh, Fn::cosh, Fn::asinh, Fn::acosh, Fn::log1p, Fn::pow, Fn::exp, Fn::exp10, Fn::expm1},
      function);
}

class MathEmitter {
 public:
  MathEmitter(VectorBuilder& builder, const Target& target, Fn function, llvm::Type* type)
      : b_(builder),
        target_(target),
        function_(function),
        type_(type),
        is_single_(type->getScalarType()->isFloatTy()) {}

  Value* emit(Operands operands, Value* mask) {
    if (!type_->isVectorTy()) mask = b_.getTrue();
    if (const auto instruction = instruction_for(function_))
      return b_.CreateIntrinsic(*instruction, {type_}, operands);
    // Range reductions rely on the order of their operations.
    const llvm::IRBuilderBase::FastMathFlagGuard restore(b_);
    b_.clearFastMathFlags();
    if (function_ == Fn::pow && llvm::PatternMatch::match(operands[1], llvm::PatternMatch::m_SpecificFP(2))) {
      return b_.CreateFMul(operands[0], operands[0]);
    }
    if (is_single_ && function_ == Fn::exp) return exponential(operands[0]);
    if (is_single_ && function_ == Fn::log) return logarithm(operands[0]);
    if (sleef_accuracy(function_).empty()) {
      return c_library_where(mask, operands,
                             llvm::Constant::getNullValue(type_->getWithNewType(scalar_result())));
    }
    Value* results = sleef(operands, mask);
    if (!overflows_early(function_)) return results;
    Value* is_infinite =
        b_.CreateFCmpOEQ(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, results), number(infinity));
    return c_library_where(b_.both(mask, is_infinite), operands, results);
  }

 private:
  Value* number(double value) { return llvm::ConstantFP::get(type_, value); }
  Value* multiply_add(Value* a, Value* b, Value* c) {
    return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {type_}, {a, b, c});
  }
  llvm::Type* scalar_result() { return function_ == Fn::ilogb ? b_.getInt32Ty() : type_->getScalarType(); }

  /// The coefficients go from the highest power down.
  Value* polynomial(Value* x, std::initializer_list<double> coefficients) {
    Value* sum = nullptr;
    for (const double coefficient : coefficients)
      sum = sum == nullptr ? number(coefficient) : multiply_add(sum, x, number(coefficient));
    return sum;
  }

  // ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
  static constexpr double ln2_high = 45426.0 / 65536;
  static constexpr double ln2_low = std::numbers::ln2 - ln2_high;
  static constexpr unsigned fraction_bits = 23;
  static constexpr unsigned exponent_bias = 127;

  /// exp x = 2^n exp r with |r| <= ln(2)/2, where Taylor's series to r^7 is exact to a tenth of an ULP.
  Value* exponential(Value* x) {
    llvm::Type* integers = type_->getWithNewType(b_.getInt32Ty());
    // These comparisons let NaN through.
    x = b_.CreateSelect(b_.CreateFCmpOLT(number(89), x), number(89), x);
    x = b_.CreateSelect(b_.CreateFCmpOGT(number(-104), x), number(-104), x);
    // Adding this rounds to an integer, which is then in the low bits.
    Value* shifter = number(0x1.8p23);
    Value* shifted = multiply_add(x, number(std::numbers::log2e), shifter);
    Value* n = b_.CreateFSub(shifted, shifter);
    Value* r = multiply_add(n, number(-ln2_low), multiply_add(n, number(-ln2_high), x));
    Value* result = polynomial(r, {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1});
    // In two halves, since 2^n alone may not be a normal float.
    Value* power = b_.CreateSub(b_.CreateBitCast(shifted, integers), b_.CreateBitCast(shifter, integers));
    Value* half = b_.CreateAShr(power, 1);
    for (Value* part : {half, b_.CreateSub(power, half)}) {
      Value* bits =
          b_.CreateShl(b_.CreateAdd(part, llvm::ConstantInt::get(integers, exponent_bias)), fraction_bits);
      result = b_.CreateFMul(result, b_.CreateBitCast(bits, type_));
    }
    return result;
  }

  /// x = 2^n (1 + f) with 1 + f between sqrt(1/2) and sqrt(2); log(1 + f) = 2 atanh s with s = f / (2 + f).
  Value* logarithm(Value* x) {
    llvm::Type* integers = type_->getWithNewType(b_.getInt32Ty());
    Value* is_tiny = b_.CreateFCmpOLT(x, number(std::numeric_limits<float>::min()));
    Value* bits = b_.CreateBitCast(b_.CreateSelect(is_tiny, b_.CreateFMul(x, number(0x1p23)), x), integers);
    Value* power = b_.CreateAShr(
        b_.CreateSub(bits, b_.CreateBitCast(number(std::numbers::sqrt2 / 2), integers)), fraction_bits);
    Value* f = b_.CreateFSub(b_.CreateBitCast(b_.CreateSub(bits, b_.CreateShl(power, fraction_bits)), type_),
                             number(1));
    Value* n = b_.CreateFSub(b_.CreateSIToFP(power, type_), b_.CreateSelect(is_tiny, number(23), number(0)));
    Value* s = b_.CreateFDiv(f, b_.CreateFAdd(f, number(2)));
    Value* square = b_.CreateFMul(s, s);
    // As 2s = f - sf, the sum starts with f, which is exact.
    Value* correction =
        multiply_add(square, polynomial(square, {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3}), b_.CreateFNeg(f));
    Value* small = b_.CreateFAdd(f, multiply_add(s, correction, b_.CreateFMul(n, number(ln2_low))));
    Value* result = multiply_add(n, number(ln2_high), small);
    result = b_.CreateSelect(b_.CreateFCmpOLT(x, number(infinity)), result, x);
    result = b_.CreateSelect(b_.CreateFCmpOLT(x, number(0)), llvm::ConstantFP::getQNaN(type_), result);
    return b_.CreateSelect(b_.CreateFCmpOEQ(x, number(0)), number(-infinity), result);
  }

  Value* call(const std::string& name, llvm::Type* result, Operands operands) {
    std::vector<llvm::Type*> types;
    for (Value* operand : operands) types.push_back(operand->getType());
    const llvm::FunctionCallee callee =
        b_.function().getParent()->getOrInsertFunction(name, llvm::FunctionType::get(result, types, false));
    llvm::CallInst* invocation = b_.CreateCall(callee, operands);
    // Kernels cannot see errno.
    invocation->setDoesNotAccessMemory();
    invocation->setDoesNotThrow();
    invocation->addFnAttr(llvm::Attribute::WillReturn);
    return invocation;
  }

  Value* c_library(Operands operands) {
    const std::string name(ir::name_of(function_));
    if (function_ != Fn::tgamma && function_ != Fn::lgamma)
      return call(name + (is_single_ ? "f" : ""), scalar_result(), operands);
    // In their own precision, these two are more than 4 ULP out.
    const bool is_x86 = std::string_view(target_.triple).starts_with("x86");
    llvm::Type* long_double =
        is_x86 ? llvm::Type::getX86_FP80Ty(b_.getContext()) : llvm::Type::getFP128Ty(b_.getContext());
    llvm::Type* wider = is_single_ ? b_.getDoubleTy() : long_double;
    return b_.CreateFPTrunc(call(name + (is_single_ ? "" : "l"), wider, {b_.CreateFPExt(operands[0], wider)}),
                            scalar_result());
  }

  Value* c_library_where(Value* mask, Operands operands, Value* others) {
    const bool is_vector = type_->isVectorTy();
    const auto compute = [&] {
      if (!is_vector) return c_library(operands);
      return b_.for_each_lane(mask, operands, others, [&](Operands lane) { return c_library(lane); });
    };
    return b_.choose(is_vector ? b_.any(mask) : mask, VectorBuilder::Odds::even, compute,
                     [&] { return others; });
  }

  // Scalars go this way too, so that a result does not depend on whether its argument was uniform.
  Value* sleef(Operands operands, Value* mask) {
    const unsigned width = target_.register_bytes / (is_single_ ? sizeof(float) : sizeof(double));
    const std::string name = fmt::format("Sleef_{}{}{}_{}{}", ir::name_of(function_), is_single_ ? 'f' : 'd',
                                         width, sleef_accuracy(function_), target_.sleef_suffix);
    const bool is_vector = type_->isVectorTy();
    std::vector<Value*> pieces;
    for (unsigned first = 0; first < (is_vector ? b_.lanes() : 1); first += width) {
      std::vector<int> picks(width);
      for (unsigned i = 0; i < width; ++i) picks[i] = static_cast<int>((first + i) % b_.lanes());
      std::vector<Value*> arguments;
      for (Value* operand : operands) {
        // What an inactive lane holds could send the whole vector down a slow path.
        arguments.push_back(is_vector
                                ? b_.CreateShuffleVector(b_.CreateSelect(mask, operand, number(0.5)), picks)
                                : b_.CreateVectorSplat(width, operand));
      }
      pieces.push_back(call(name, arguments[0]->getType(), arguments));
    }
    if (!is_vector) return b_.CreateExtractElement(pieces[0], std::uint64_t{0});
    Value* joined = pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(b_, pieces);
    return b_.CreateShuffleVector(joined, llvm::createSequentialMask(0, b_.lanes(), 0));
  }

  VectorBuilder& b_;
  const Target& target_;
  Fn function_;
  llvm::Type* type_;
  bool is_single_;
};

}  // namespace

Value* emit_math(VectorBuilder& builder, const Target& target, Fn function, Operands operands, Value* mask) {
  return MathEmitter(builder, target, function, operands[0]->getType()).emit(operands, mask);
}

}  // namespace kw::codegen::cpu
