#pragma once

#include <vector>

#include "codegen/cpu/target.hpp"
#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::codegen::cpu {

/// Whether inlining it into the driver, or a second register for each value, would cost more compile time
/// than it is worth.
bool is_large(const ir::Function& kernel);

/// How many items of this kernel should share a vector.
unsigned choose_lanes(const ir::Function& kernel, const Target& target, passes::Explanation& explanation);

/// The same, for a kernel whose items turn out to walk along rows of their own.
unsigned lanes_for_row_walks(unsigned lanes, const Target& target, passes::Explanation& explanation);

/// How many rows one step of this body should run.
unsigned choose_rows(const ir::Function& body);

/// Whether it is a loop, and each step reads from a buffer where the next one is to read.
bool follows_links(const ir::Op& loop, const ir::Function& kernel,
                   const std::vector<const ir::Op*>& definitions);

/// Whether items follow linked lists, and update elements whose indices they read. With vectors, nearly every
/// access would be a gather or a scatter.
bool updates_records_along_lists(const ir::Function& kernel);

}  // namespace kw::codegen::cpu
