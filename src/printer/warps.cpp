// CUDA's subgroups. A _sync function waits for every thread of its mask that has not exited, wherever they
// call it.
#include <fmt/format.h>

#include "printer/subgroups.hpp"

namespace kw::printer {
namespace {

using ir::Opcode;

constexpr const char* meet_text =
    R"(// Waits until no thread of the warp is at an earlier point, and returns those that are at this one.
__device__ __forceinline__ u32 kw_meet(u32 point) {
  while (true) {
#if __CUDA_ARCH__ >= 800
    const u32 first = __reduce_min_sync(~0u, point);
#else
    u32 first = point;
    for (u32 rest = __ballot_sync(~0u, true); rest != 0;) {
      const u32 other = __shfl_sync(~0u, point, 31 - __clz(rest));
      rest &= __ballot_sync(~0u, point != other);
      if (other < first) first = other;
    }
#endif
    const u32 present = __ballot_sync(~0u, point == first);
    if (point == first) return present;
  }
}
)";

constexpr const char* lane_text = R"(__device__ __forceinline__ u32 kw_lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}
)";

constexpr const char* shuffle_text = R"(template <class T>
__device__ __forceinline__ T kw_shuffle(u32 present, T value, u32 lane) {
  return __shfl_sync(present, value, lane < 32 && (present >> lane & 1) != 0 ? lane : kw_lane());
}
)";

std::string combine_text() {
  return R"(template <bool is_scan, class T, class Combine>
__device__ __forceinline__ T kw_combine(u32 present, T value, Combine combine) {
  if (!is_scan && present == ~0u) {
    for (u32 span = 1; span < 32; span *= 2) value = combine(value, __shfl_xor_sync(~0u, value, span));
    return value;
  }
  const u32 lane = kw_lane();
)" + pairing_loop({"T", "is_scan", "__clz", "__shfl_sync(present, value, ", "combine(value, total)"}) +
         "  return value;\n}\n";
}

std::string define_combination(Syntax& syntax, Opcode code, ir::Type type) {
  const bool is_scan = code == Opcode::subgroup_scan;
  std::string_view kind = "add";
  std::string_view combination = "a + b";
  if (code == Opcode::subgroup_umin || code == Opcode::subgroup_umax) {
    kind = code == Opcode::subgroup_umin ? "min" : "max";
    combination = code == Opcode::subgroup_umin ? "a < b ? a : b" : "a < b ? b : a";
  }
  // A plain + could fuse with a lane's own product, and the lanes would disagree.
  if (ir::is_float(type)) combination = type == ir::Type::f32 ? "__fadd_rn(a, b)" : "__dadd_rn(a, b)";
  const std::string in_hardware =
      type == ir::Type::i32 && !is_scan
          ? fmt::format("#if __CUDA_ARCH__ >= 800\n  return __reduce_{}_sync(present, value);\n#else\n", kind)
          : "";
  std::string name = fmt::format("kw_subgroup_{}_{}", is_scan ? "scan" : kind, type_name(type));
  syntax.define("kw_lane", lane_text);
  syntax.define("kw_combine", combine_text());
  syntax.define(
      name,
      fmt::format("{0}{1} {2}(u32 present, {1} value) {{\n{3}"
                  "  return kw_combine<{4}>(present, value, []({1} a, {1} b) {{ return {5}; }});\n{6}}}\n",
                  syntax.traits.function, type_name(type), name, in_hardware, is_scan, combination,
                  in_hardware.empty() ? "" : "#endif\n"));
  return name;
}

}  // namespace

Expression print_warp_operation(Syntax& syntax, const SubgroupCall& operation) {
  std::string present = operation.code == Opcode::subgroup_ballot ? "~0u" : "__ballot_sync(~0u, true)";
  if (operation.point != 0) {
    syntax.define("kw_meet", meet_text);
    present = fmt::format("kw_meet({})", operation.point);
  }
  if (operation.operands.empty()) return {present};
  std::vector<std::string> arguments{present};
  arguments.insert(arguments.end(), operation.operands.begin(), operation.operands.end());
  if (operation.code == Opcode::subgroup_ballot) return call("__ballot_sync", arguments);
  if (operation.code != Opcode::subgroup_shuffle)
    return call(define_combination(syntax, operation.code, operation.type), arguments);
  syntax.define("kw_lane", lane_text);
  syntax.define("kw_shuffle", shuffle_text);
  return call(fmt::format("kw_shuffle<{}>", type_name(operation.type)), arguments);
}

}  // namespace kw::printer
