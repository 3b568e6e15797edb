#pragma once

#include <utility>
#include <vector>

#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::passes {

/// A kernel's body for a box of items within one group, and the test that allows it there.
struct Specialisation {
  /// A kernel that runs as the box's first item, takes the box's three extents as further parameters, and
  /// fails its only check if `body` would be wrong for any item. It has no check if `body` is always right.
  ir::Function proof;
  /// Lacks the checks that the proof covers and the tests for borders, and computes indices in 64 bits, so
  /// that they are affine without a guard.
  ir::Function body;
  std::vector<ir::Op> proven_checks;
  std::vector<std::pair<ir::Location, Note>> notes;
};

/// Takes it that no 64-bit size equals `dynamic_extent`, as `subspan` asks of its count, so that the items'
/// subspans have one length. The result is only good for `specialise`, whose proof makes sure.
void presume_counted_subspans(ir::Function& kernel);

/// With `is_one_row`, boxes extend along x only, which lets the proof know more.
Specialisation specialise(const ir::Function& kernel, bool is_one_row);

}  // namespace kw::passes
