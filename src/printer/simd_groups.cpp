// Metal's subgroups. Its functions involve whichever threads are active, so they serve only kernels whose
// lanes never part. They take 32 bits at a time, and sum floats in an order of their own.
#include <fmt/format.h>

#include "printer/subgroups.hpp"

namespace kw::printer {
namespace {

using ir::Opcode;

constexpr const char* simd_ballot_text =
    R"(static inline u32 kw_simd_ballot(bool vote) { return (u32)(simd_vote::vote_t)simd_ballot(vote); }
)";

constexpr const char* simd_read_text =
    R"(static inline u32 kw_simd_read(u32 value, u32 lane) { return simd_shuffle(value, (u16)lane); }

static inline u64 kw_simd_read(u64 value, u32 lane) {
  const u64 high = kw_simd_read((u32)(value >> 32), lane);
  return high << 32 | kw_simd_read((u32)value, lane);
}

static inline float kw_simd_read(float value, u32 lane) {
  return as_type<float>(kw_simd_read(as_type<u32>(value), lane));
}
)";

constexpr const char* simd_shuffle_text = R"(template <class T>
static inline T kw_simd_shuffle(u32 own, T value, u32 lane) {
  const u32 present = kw_simd_ballot(true);
  return kw_simd_read(value, lane < 32 && (present >> lane & 1) != 0 ? lane : own);
}
)";

constexpr const char* simd_combine_text = R"(static inline {0} {1}(u32 lane, {0} own) {{
  const u32 present = kw_simd_ballot(true);
  // Read like the others', so that no sum fuses with the lane's own product.
  {0} value = kw_simd_read(own, lane);
{2}  return value;
}}
)";

struct SimdCombination {
  std::string_view built_in;
  std::string formula;
};

SimdCombination simd_combination(Syntax& syntax, const SubgroupCall& operation) {
  if (operation.code == Opcode::subgroup_umin) return {"simd_min", "total < value ? total : value"};
  if (operation.code == Opcode::subgroup_umax) return {"simd_max", "value < total ? total : value"};
  return {operation.code == Opcode::subgroup_scan ? "simd_prefix_inclusive_sum" : "simd_sum",
          operate(syntax, Opcode::fadd, operation.type, "value", "total")};
}

}  // namespace

Expression print_simd_group_operation(Syntax& syntax, const SubgroupCall& operation) {
  const std::string_view type = type_name(operation.type);
  const std::string& value = operation.operands[0];
  syntax.define("kw_simd_ballot", simd_ballot_text);
  if (operation.code == Opcode::subgroup_ballot) return call("kw_simd_ballot", {value});
  if (operation.code == Opcode::subgroup_shuffle) {
    syntax.define("kw_simd_read", simd_read_text);
    syntax.define("kw_simd_shuffle", simd_shuffle_text);
    return call(fmt::format("kw_simd_shuffle<{}>", type), {"kw_lane", value, operation.operands[1]});
  }
  const SimdCombination combination = simd_combination(syntax, operation);
  if (operation.type == ir::Type::i32) return call(combination.built_in, {value});
  const std::string name = fmt::format("kw_{}_{}", combination.built_in, type);
  syntax.define("kw_simd_read", simd_read_text);
  const std::string loop = pairing_loop({type, operation.code == Opcode::subgroup_scan ? "true" : "false",
                                         "clz", "kw_simd_read(value, ", combination.formula});
  syntax.define(name, fmt::format(fmt::runtime(simd_combine_text), type, name, loop));
  return call(name, {"kw_lane", value});
}

}  // namespace kw::printer
