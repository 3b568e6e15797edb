#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/module.hpp"
#include "passes/uniformity.hpp"

namespace kw::codegen::cpu {

/// Loads, or stores, of elements that lie side by side for each item, as the fields of a struct do. Together
/// they take one access for each lane, and a transposition.
struct Bundle {
  static constexpr std::size_t most_members = 4;

  std::vector<const ir::Op*> members;  ///< By address.
  /// The member at whose place they all run: the first load or the last store.
  const ir::Op* leader = nullptr;
  /// The members of one lane are followed at once by those of the next, so one wide access serves them all.
  bool is_dense = false;
};

struct Bundles {
  std::unordered_map<const ir::Op*, Bundle> by_member;
  /// They reorder accesses to different buffers, which must then be apart or start at the same address.
  bool forbid_partial_overlap = false;
};

Bundles find_bundles(const ir::Function& kernel, const passes::Uniformity& uniformity);

}  // namespace kw::codegen::cpu
