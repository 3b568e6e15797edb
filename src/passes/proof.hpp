#pragma once

#include <map>
#include <set>

#include "ir/module.hpp"

namespace kw::passes {

/// What a proof shows, by the values of the kernel that it is about.
struct Findings {
  std::set<const ir::Op*> passing_checks;
  std::map<ir::Value, bool> conditions;
  /// The extensions of 32-bit indices that do not wrap, and the operations that those are made by.
  std::set<ir::Value> extensions;
  std::set<ir::Value> widened;
};

/// A check that no report stands for is for the proof alone.
inline bool is_presumption(const ir::Op& op) {
  return op.code == ir::Opcode::check && op.origin.site == ir::none;
}

/// Fills `proof`, a copy of the kernel with three more parameters, as Specialisation describes.
Findings prove(const ir::Function& kernel, bool is_one_row, ir::Function& proof);

}  // namespace kw::passes
