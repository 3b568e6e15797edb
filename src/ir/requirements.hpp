#pragma once

#include <cstdint>

#include "ir/module.hpp"

namespace kw::ir {

/// What a lowered kernel asks of a launch.
struct Requirements {
  /// Its results may depend on the group size. If not, a provider may cut the items up as it likes.
  bool observes_groups = false;
  bool has_barriers = false;
  /// Its results may depend on which items form a subgroup.
  bool observes_subgroups = false;
  /// The order in which its items run may change more than the rounding of its results.
  bool depends_on_timing = false;
  bool uses_double = false;
  bool uses_64_bit_atomics = false;
  std::uint64_t shared_bytes = 0;  ///< Of KW_SHARED variables.
  std::uint64_t local_bytes = 0;   ///< Per item.
};

Requirements requirements_of(const Function& kernel);

}  // namespace kw::ir
