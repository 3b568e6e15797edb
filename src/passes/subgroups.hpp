#pragma once

#include <cstdint>

#include "ir/module.hpp"

namespace kw::passes {

/// Whether the region holds a convergent operation, at any depth.
bool has_subgroup_operations(const ir::Region& region);

enum class Groups : std::uint8_t {
  any,
  whole,  ///< A presumption, which the proof of a specialised body must confirm.
};

/// A subgroup may span rows, so the CPU runs the group of a kernel that observes subgroups as one row. This
/// derives such a kernel's ids from `local_index`, and makes the items past the end of a ragged group return.
void flatten_groups_for_subgroups(ir::Function& kernel, Groups groups);

}  // namespace kw::passes
