#include "runtime/tolerance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "ir/walk.hpp"

namespace kw::detail {
namespace {

/// Room for a chain of functions that are each within 4 ULP, on two devices.
constexpr double ulp_of_a_formula = 64;
/// Rounding errors grow with the root of the number of terms, so this covers about a million.
constexpr double ulp_of_a_sum = 1024;
constexpr double ulp_of_fast_math = 4096;

/// What a kernel does with floats.
struct FloatUse {
  bool computes = false;
  bool computes_in_float = false;
  bool adds = false;
  /// It multiplies, divides or takes a root, which a device may fuse or round in its own way.
  bool scales = false;
  bool crosses_zero = false;
  bool adds_atomically = false;
  bool approximates = false;
  bool picks_either_zero = false;
  bool widens = false;
  bool loops = false;
};

bool is_exact(ir::MathFunction function) {
  using enum ir::MathFunction;
  constexpr std::array exact{fabs, floor, ceil,     trunc,     round, rint,  sqrt, logb,     ilogb,
                             fmin, fmax,  copysign, remainder, fmod,  ldexp, fma,  nextafter};
  return std::ranges::find(exact, function) != exact.end();
}

/// Near such a root, the function loses digits as a subtraction does.
bool has_root_away_from_zero(ir::MathFunction function) {
  using enum ir::MathFunction;
  constexpr std::array functions{log, log2, log10, sin, cos, tan, acos, acosh, lgamma, fmod, remainder};
  return std::ranges::find(functions, function) != functions.end();
}

FloatUse float_use_of(const ir::Function& kernel) {
  using ir::AtomicKind, ir::MathFunction, ir::Opcode;
  FloatUse use;
  ir::for_each_op(kernel.body, [&](const ir::Op& op) {
    const auto calls = [&](MathFunction function) {
      return op.code == Opcode::math && static_cast<MathFunction>(op.immediate) == function;
    };
    const auto is_atomic = [&](AtomicKind kind) {
      return op.code == Opcode::atomic && static_cast<AtomicKind>(op.immediate) == kind;
    };
    const bool adds = op.code == Opcode::fadd || op.code == Opcode::fsub || calls(MathFunction::fma) ||
                      is_atomic(AtomicKind::fadd);
    const bool approximates = op.code == Opcode::math && !is_exact(static_cast<MathFunction>(op.immediate));
    const bool scales = op.code == Opcode::fmul || op.code == Opcode::fdiv || calls(MathFunction::sqrt);
    if (adds || approximates || scales) {
      use.computes = true;
      use.computes_in_float |= kernel.types[op.operands.back()] == ir::Type::f32;
    }
    use.adds |= adds;
    use.crosses_zero |=
        op.code == Opcode::math && has_root_away_from_zero(static_cast<MathFunction>(op.immediate));
    use.scales |= scales;
    use.approximates |= approximates;
    // A loop around a compare-and-exchange is how a kernel writes a float atomic of its own.
    use.adds_atomically |= is_atomic(AtomicKind::fadd) || is_atomic(AtomicKind::compare_exchange);
    use.picks_either_zero |= calls(MathFunction::fmin) || calls(MathFunction::fmax) ||
                             is_atomic(AtomicKind::fmin) || is_atomic(AtomicKind::fmax);
    use.widens |= op.code == Opcode::fconvert && kernel.types[op.result()] == ir::Type::f64;
    use.loops |= op.code == Opcode::loop;
  });
  return use;
}

double default_ulp(const FloatUse& use, MathMode math) {
  if (!use.computes) return 0;
  if (math == MathMode::fast) return ulp_of_fast_math;
  if (!use.approximates && !use.adds_atomically && (math == MathMode::strict || !use.scales)) return 0;
  return use.loops || use.adds_atomically ? ulp_of_a_sum : ulp_of_a_formula;
}

/// As a kernel does that takes its place in the output from a counter.
bool uses_result_of_atomic_add(const ir::Function& kernel) {
  const std::vector<const ir::Op*> definitions = ir::definitions(kernel);
  bool uses = false;
  ir::for_each_op(kernel.body, [&](const ir::Op& op) {
    for (const ir::Value operand : op.operands) {
      const ir::Op& source = *definitions[operand];
      uses |= source.code == ir::Opcode::atomic &&
              static_cast<ir::AtomicKind>(source.immediate) == ir::AtomicKind::add;
    }
  });
  return uses;
}

void check_tolerance(const char* field, double value) {
  if (!(value >= 0) || std::isinf(value)) {
    throw Error(fmt::format("tolerance.{} must be finite and at least 0, but is {}", field, value));
  }
}

}  // namespace

template <class Float>
double ulp_distance(Float one, Float other) {
  using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  const std::uint64_t first = std::bit_cast<Bits>(std::abs(one));
  const std::uint64_t second = std::bit_cast<Bits>(std::abs(other));
  const bool same_side = std::signbit(one) == std::signbit(other);
  return static_cast<double>(same_side ? std::max(first, second) - std::min(first, second) : first + second);
}

FloatJudge::FloatJudge(const ir::Function& kernel, const std::optional<Tolerance>& given)
    : tolerance_(given.value_or(Tolerance{})), is_given_(given.has_value()) {
  check_tolerance("ulp", tolerance_.ulp);
  check_tolerance("relative", tolerance_.relative);
  check_tolerance("absolute", tolerance_.absolute);
  const FloatUse use = float_use_of(kernel);
  adds_atomically_ = use.adds_atomically;
  if (uses_result_of_atomic_add(kernel)) {
    advice_ = " The kernel uses what an atomic returns, so its results may depend on the order of its items.";
  }
  if (default_ulp(use, kernel.math) > 0 && default_ulp(use, MathMode::strict) == 0) {
    advice_ += " Strict math would show whether rounding is the cause.";
  }
  if (is_given_) return;

  tolerance_.ulp = default_ulp(use, kernel.math);
  const bool is_inexact = tolerance_.ulp > 0;
  zeros_have_signs_ = !is_inexact && !use.picks_either_zero && kernel.math != MathMode::fast;
  may_cancel_ = is_inexact && (use.adds || use.crosses_zero);
  may_flush_ = is_inexact && kernel.math == MathMode::fast;
  widens_floats_ = is_inexact && use.widens && use.computes_in_float;
}

template <class Float>
bool FloatJudge::agree(Float expected, Float actual, double typical) const {
  // IEEE 754 leaves the sign and the payload of a NaN to the device.
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (expected == actual) return !zeros_have_signs_ || std::signbit(expected) == std::signbit(actual);
  if (std::isinf(expected) || std::isinf(actual)) return false;

  constexpr int own_digits = std::numeric_limits<Float>::digits;
  const int digits = widens_floats_ ? std::numeric_limits<float>::digits : own_digits;
  const double error = std::abs(static_cast<double>(actual) - expected);
  return ulp_distance(expected, actual) <= std::ldexp(tolerance_.ulp, own_digits - digits) ||
         error <= tolerance_.absolute + tolerance_.relative * std::abs(expected) ||
         (may_flush_ && error < std::numeric_limits<Float>::min()) ||
         (may_cancel_ && error <= tolerance_.ulp * std::ldexp(typical, 1 - digits));
}

std::string FloatJudge::in_words() const {
  if (is_given_) {
    return fmt::format("{} ULP, or {} + {} x |expected|", tolerance_.ulp, tolerance_.absolute,
                       tolerance_.relative);
  }
  if (tolerance_.ulp == 0) return "none";
  return fmt::format("{} ULP{}{}", tolerance_.ulp, widens_floats_ ? " of a float" : "",
                     may_cancel_ ? ", and more where terms cancel" : "");
}

template double ulp_distance(float, float);
template double ulp_distance(double, double);
template bool FloatJudge::agree(float, float, double) const;
template bool FloatJudge::agree(double, double, double) const;

}  // namespace kw::detail
