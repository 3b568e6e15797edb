#pragma once

#include <string_view>
#include <vector>

namespace kw::image::cpu {

/// Those of instruction_sets that this processor runs and KERNWAY_CPU_ISA allows, best first.
/// Throws kw::Error if the variable names no instruction set of this architecture.
std::vector<std::string_view> usable_instruction_sets();

}  // namespace kw::image::cpu
