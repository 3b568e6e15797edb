#include "ir/names.hpp"

#include <array>

namespace kw::ir {

Names names_for(Type /*unused*/) {
  static constexpr auto names =
      std::to_array<std::string_view>({"bool", "i8", "i16", "i32", "i64", "f32", "f64", "ptr"});
  return names;
}

Names names_for(Opcode /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>({
#define KW_OPCODE(id, name, traits) name,
#include "ir/opcodes.def"
  });
  return names;
}

Names names_for(MathFunction /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>({
#define KW_MATH_FUNCTION(name, arity) #name,
#include "ir/math_functions.def"
  });
  return names;
}

Names names_for(AtomicKind /*unused*/) {
  static constexpr auto names =
      std::to_array<std::string_view>({"load", "store", "exchange", "compare_exchange", "add", "and", "or",
                                       "xor", "smin", "smax", "umin", "umax", "fadd", "fmin", "fmax"});
  return names;
}

Names names_for(MemoryOrder /*unused*/) {
  static constexpr auto names =
      std::to_array<std::string_view>({"relaxed", "acquire", "release", "acq_rel", "seq_cst"});
  return names;
}

Names names_for(MemoryScope /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>({"group", "device", "system"});
  return names;
}

Names names_for(MathMode /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>({"strict", "precise", "fast"});
  return names;
}

Names names_for(Space /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"buffer", "argument", "constant", "shared", "dynamic_shared", "local"});
  return names;
}

Names names_for(Layout::Kind /*unused*/) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"boolean", "signed", "unsigned", "floating", "half", "bfloat16", "array", "record", "opaque"});
  return names;
}

}  // namespace kw::ir
