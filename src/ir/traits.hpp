#pragma once

#include <array>
#include <cstddef>

#include "ir/op.hpp"

namespace kw::ir {

enum Trait : unsigned {
  pure = 1U << 0U,  ///< Depends on its operands alone, and may run where the program would not run it.
  commutative = 1U << 1U,
  divides = 1U << 2U,
  accesses = 1U << 3U,
  has_effect = 1U << 4U,
  jumps = 1U << 5U,
  has_immediate = 1U << 6U,
  has_object = 1U << 7U,
  has_label = 1U << 8U,
  has_text = 1U << 9U,
  /// Depends on which items of a subgroup run it together. No pass may change those: by moving it into or out
  /// of a construct, merging two, or making copies that the items of one subgroup choose between.
  convergent = 1U << 10U,
};

inline constexpr auto opcode_traits = std::to_array<unsigned>({
#define KW_OPCODE(id, name, traits) traits,
#include "ir/opcodes.def"
});

/// Whether the operation has any of `traits`.
constexpr bool has(Opcode code, unsigned traits) {
  return (opcode_traits[static_cast<std::size_t>(code)] & traits) != 0;
}

constexpr bool is_comparison(Opcode code) { return code >= Opcode::eq && code <= Opcode::fle; }
constexpr bool compares_integers(Opcode code) { return code >= Opcode::eq && code <= Opcode::ule; }
constexpr bool adds_or_multiplies(Opcode code) { return code >= Opcode::add && code <= Opcode::mul; }
constexpr bool is_remainder(Opcode code) { return code == Opcode::srem || code == Opcode::urem; }
constexpr bool resizes(Opcode code) { return code >= Opcode::trunc && code <= Opcode::sext; }
/// Whether the items of one group differ in it.
constexpr bool is_item_id(Opcode code) {
  return code == Opcode::global_id || code == Opcode::local_id || code == Opcode::local_index ||
         code == Opcode::subgroup_lane;
}
constexpr bool is_position(Opcode code) { return code >= Opcode::global_id && code <= Opcode::group_count; }
constexpr bool is_check(Opcode code) { return code >= Opcode::check && code <= Opcode::check_part; }
/// Whether the result is the first operand, a pointer, moved within its object.
constexpr bool moves_pointer(Opcode code) { return code >= Opcode::offset && code <= Opcode::subscript; }

inline bool reads_memory(const Op& op) {
  return op.code == Opcode::load ||
         (op.code == Opcode::atomic && static_cast<AtomicKind>(op.immediate) != AtomicKind::store);
}

inline bool writes_memory(const Op& op) {
  return op.code == Opcode::store ||
         (op.code == Opcode::atomic && static_cast<AtomicKind>(op.immediate) != AtomicKind::load);
}

constexpr unsigned arity(MathFunction function) {
  constexpr auto arities = std::to_array<unsigned>({
#define KW_MATH_FUNCTION(name, arity) arity,
#include "ir/math_functions.def"
  });
  return arities[static_cast<std::size_t>(function)];
}

}  // namespace kw::ir
