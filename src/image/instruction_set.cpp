#include "image/instruction_set.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/base/error.hpp>

namespace kw::image::cpu {
namespace {

struct InstructionSet {
  std::string_view name;
  bool runs_here;
};

std::vector<InstructionSet> architecture_best_first() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // A static constructor may get here before libgcc's has run.
  return {{"avx512", __builtin_cpu_supports("x86-64-v4") != 0},
          {"avx2", __builtin_cpu_supports("x86-64-v3") != 0},
          {"sse4", __builtin_cpu_supports("x86-64-v2") != 0}};
#elif defined(__aarch64__)
  return {{"neon", true}};
#else
  return {};
#endif
}

}  // namespace

std::vector<std::string_view> usable_instruction_sets() {
  std::vector<InstructionSet> sets = architecture_best_first();
  if (const char* cap = std::getenv("KERNWAY_CPU_ISA"); cap != nullptr && *cap != '\0') {
    const auto best = std::ranges::find(sets, std::string_view(cap), &InstructionSet::name);
    if (best == sets.end()) {
      std::vector<std::string_view> names(sets.size());
      std::ranges::transform(sets, names.begin(), &InstructionSet::name);
      throw Error(
          fmt::format("KERNWAY_CPU_ISA is '{}', but must be one of: {}", cap, fmt::join(names, ", ")));
    }
    sets.erase(sets.begin(), best);
  }
  std::vector<std::string_view> usable;
  for (const InstructionSet& set : sets) {
    if (set.runs_here) usable.push_back(set.name);
  }
  return usable;
}

}  // namespace kw::image::cpu
