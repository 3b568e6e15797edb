#include "passes/short_floats.hpp"

#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

bool needs_expansion(const Op& op, bool keeps_halves) {
  return op.code == Opcode::float_to_bfloat16 ||
         (!keeps_halves && (op.code == Opcode::half_to_float || op.code == Opcode::float_to_half));
}

class ShortFloatExpander : public Rewriter {
 public:
  ShortFloatExpander(Function& kernel, bool keeps_halves) : Rewriter(kernel), keeps_halves_(keeps_halves) {}

 private:
  static constexpr std::uint32_t float_infinity = 0x7f80'0000;
  static constexpr std::uint32_t half_infinity = 0x7c00;
  /// The difference of the two exponents' biases, in a float's exponent field.
  static constexpr std::uint32_t bias_step = (127U - 15U) << 23U;

  void visit(const Op& op) override {
    if (!needs_expansion(op, keeps_halves_)) return keep(op);
    Builder& b = builder();
    const Value operand = mapped(op.operands[0]);
    if (op.code == Opcode::half_to_float)
      return replace(op.result(), as_float(from_half(b.convert(Opcode::zext, operand, Type::i32))));
    const Value bits = as_bits(operand);
    const Value narrowed = op.code == Opcode::float_to_half ? to_half(bits) : to_bfloat16(bits);
    replace(op.result(), b.convert(Opcode::trunc, narrowed, Type::i16));
  }

  Value word(std::uint32_t bits) { return builder().constant(Type::i32, bits); }
  Value with(Opcode code, Value left, std::uint32_t right) {
    return builder().binary(code, left, word(right));
  }
  Value as_bits(Value number) { return builder().convert(Opcode::bitcast, number, Type::i32); }
  Value as_float(Value bits) { return builder().convert(Opcode::bitcast, bits, Type::f32); }

  Value below(Value magnitude, std::uint32_t limit, Value if_below, Value otherwise) {
    return builder().select(with(Opcode::slt, magnitude, limit), if_below, otherwise);
  }

  Value round_off(Value bits, unsigned count) {
    const Value is_odd = with(Opcode::bit_and, with(Opcode::lshr, bits, count), 1);
    const Value raised =
        with(Opcode::add, builder().binary(Opcode::add, bits, is_odd), (1U << (count - 1)) - 1);
    return with(Opcode::lshr, raised, count);
  }

  Value from_half(Value bits) {
    Builder& b = builder();
    const Value magnitude = with(Opcode::bit_and, bits, 0x7fff);
    const Value moved = with(Opcode::shl, magnitude, 13);
    const Value steps = b.convert(Opcode::signed_to_float, magnitude, Type::f32);
    const Value subnormal = as_bits(b.binary(Opcode::fmul, steps, b.floating(Type::f32, 0x1p-24)));
    const Value finite = below(magnitude, 0x400, subnormal, with(Opcode::add, moved, bias_step));
    const Value result = below(magnitude, half_infinity, finite, with(Opcode::bit_or, moved, float_infinity));
    return b.binary(Opcode::bit_or, result, with(Opcode::shl, with(Opcode::bit_and, bits, 0x8000), 16));
  }

  Value to_half(Value bits) {
    Builder& b = builder();
    const Value magnitude = with(Opcode::bit_and, bits, 0x7fff'ffff);
    // Floats next to 0.5 lie as far apart as subnormal halves, so this addition does the rounding.
    const Value raised = b.binary(Opcode::fadd, as_float(magnitude), b.floating(Type::f32, 0.5));
    const Value subnormal = with(Opcode::sub, as_bits(raised), 0x3f00'0000);
    const Value normal = round_off(with(Opcode::sub, magnitude, bias_step), 13);
    Value result = below(magnitude, 0x3880'0000, subnormal, normal);
    result = below(magnitude, 0x4780'0000, result, word(half_infinity));
    result = below(magnitude, float_infinity + 1, result, word(half_infinity | 0x200U));
    return b.binary(Opcode::bit_or, result, with(Opcode::bit_and, with(Opcode::lshr, bits, 16), 0x8000));
  }

  Value to_bfloat16(Value bits) {
    const Value magnitude = with(Opcode::bit_and, bits, 0x7fff'ffff);
    const Value rounded = round_off(bits, 16);
    return below(magnitude, float_infinity + 1, rounded, word(0x7fc0));
  }

  bool keeps_halves_;
};

}  // namespace

void expand_short_floats(Function& kernel, bool keeps_halves) {
  bool is_needed = false;
  for_each_op(kernel.body, [&](const Op& op) { is_needed |= needs_expansion(op, keeps_halves); });
  if (is_needed) ShortFloatExpander(kernel, keeps_halves).run();
}

}  // namespace kw::passes
