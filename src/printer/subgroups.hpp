// No GPU says which lanes have come the same way, so the items work it out. Each subgroup operation, and the
// end of each loop around one, is a meeting point, numbered in program order. An item waits at its point
// until the rest of its subgroup has stopped too, and those at the lowest number go on together.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "printer/plan.hpp"
#include "printer/syntax.hpp"

namespace kw::printer {

/// The largest group whose subgroups can be emulated.
inline constexpr std::uint64_t max_emulated_items = 1024;

/// Whether the items of a subgroup that have not returned might not all be present at an operation.
bool subgroups_may_part(const ir::Function& kernel);

/// Puts each operation's number, from 1, in its immediate. The other points become ballots without operands:
/// at the ends of loops and, if `meets_at_barriers`, ahead of barriers, where they come last of all.
void number_meeting_points(ir::Function& kernel, bool meets_at_barriers);

/// Spells local_index and subgroup_lane with local ids.
void expand_lane_ids(ir::Function& kernel);

/// Replaces the subgroup operations by shared memory and barriers.
void emulate_subgroups(ir::Function& kernel);

/// Expressions of a dialect. They may use `present`, `lane`, `span`, `others`, `value` and `total`.
struct PairingWords {
  std::string_view type;
  std::string_view is_scan;
  std::string_view leading_zeros;  ///< The function's name.
  std::string_view read;           ///< A call that reads `value` from another lane, up to its last argument.
  std::string_view combination;
};

/// A loop that leaves in `value` the combination over the lanes that are `present`, in the order of the IR.
std::string pairing_loop(const PairingWords& words);

/// Syntax::subgroup for CUDA.
Expression print_warp_operation(Syntax& syntax, const SubgroupCall& operation);
/// And for Metal, where the kernel's lanes must not part.
Expression print_simd_group_operation(Syntax& syntax, const SubgroupCall& operation);

}  // namespace kw::printer
