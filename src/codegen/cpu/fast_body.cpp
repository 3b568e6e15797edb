#include "codegen/cpu/fast_body.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "codegen/cpu/width.hpp"
#include "passes/passes.hpp"
#include "passes/specialise.hpp"
#include "passes/stack_rows.hpp"
#include "passes/subgroups.hpp"
#include "passes/unroll.hpp"

namespace kw::codegen::cpu {

using passes::Note;

ir::Function prepare_fast_body(ir::Function kernel, passes::Explanation& explanation) {
  // The test for a ragged group would put all that follows under a mask.
  passes::flatten_groups_for_subgroups(kernel, passes::Groups::whole);
  passes::presume_counted_subspans(kernel);
  for (const ir::Location location : passes::count_even_loops(kernel))
    explanation.note(location, Note::steps_counted);
  return kernel;
}

FastBody make_fast_body(const ir::Function& source, unsigned lanes, bool is_one_row,
                        passes::Explanation& explanation) {
  passes::Specialisation special = passes::specialise(source, is_one_row);
  unsigned rows = lanes > 1 ? choose_rows(special.body) : 1;
  if (rows > 1 && is_one_row) {
    passes::Specialisation taller = passes::specialise(source, false);
    rows = choose_rows(taller.body);
    if (rows > 1) special = std::move(taller);
  }
  for (const ir::Op& check : special.proven_checks) explanation.note(source, check, Note::check_proven);
  for (const auto& [location, kind] : special.notes) explanation.note(location, kind);

  FastBody fast{.body = std::move(special.body), .rows = rows};
  if (std::ranges::count(special.proof.body, ir::Opcode::check, &ir::Op::code) != 0)
    fast.proof = std::move(special.proof);
  if (rows > 1) {
    // These have work enough for each step of a loop. Unrolled, they would be scheduled one after another.
    explanation.note(Note::rows_stacked, fmt::format("{} rows", rows));
    passes::stack_rows(fast.body, rows);
  } else {
    passes::unroll_short_loops(fast.body, explanation);
  }
  if (lanes == 1) {
    for (const ir::Location location : passes::version_loops(fast.body))
      explanation.note(location, Note::loop_versioned);
    return fast;
  }
  fast.walks_rows = passes::unroll_row_walks(fast.body, explanation);
  for (const ir::Location location : passes::split_exits(fast.body))
    explanation.note(location, Note::exit_split);
  return fast;
}

}  // namespace kw::codegen::cpu
