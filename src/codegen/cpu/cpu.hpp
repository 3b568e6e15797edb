// The CPU code generator: work-items on SIMD lanes. Nothing of LLVM shows in this header.
#pragma once

#include <string>
#include <vector>

#include "codegen/cpu/target.hpp"
#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::codegen::cpu {

struct Options {
  /// Items in one vector, a power of two up to 32. With 0, each kernel gets the width that suits it, and a
  /// large one gets no fast body.
  unsigned lanes = 0;
  bool all_varying = false;
  bool has_line_table = true;
  /// Receives one for each kernel.
  std::vector<passes::Explanation>* explanations = nullptr;
};

/// A shared library that follows image/cpu_abi.hpp.
std::string compile_library(const ir::Module& module, const Target& target, const Options& options);

std::string compile_assembly(const ir::Module& module, const Target& target, const Options& options);

}  // namespace kw::codegen::cpu
