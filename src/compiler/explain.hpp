// The code generator's notes, for people and for programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::compiler {

struct Explained {
  /// With every line that the front end saw; the passes keep only those that errors quote.
  const std::vector<ir::SourceFile>& files;
  const std::vector<ir::Function>& kernels;
  std::string_view instruction_set;
  std::vector<passes::Explanation> explanations;  ///< By kernel.
};

std::string explain_as_text(const Explained& explained);
std::string explain_as_json(const Explained& explained);

}  // namespace kw::compiler
