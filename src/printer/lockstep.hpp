// OpenCL and Metal want every item of a group at each barrier, but in Kernway an item may return, fail a
// check or lie past the end. There such an item only stops: it skips the work, and follows its group to each
// barrier.
//
// The spine is the control flow that decides which barriers are reached. Stopped items can follow it if its
// conditions need no memory and no item's position.
#pragma once

#include "printer/plan.hpp"

namespace kw::printer {

/// Always true after passes::converge_barriers.
bool can_run_in_lockstep(const ir::Function& kernel);

/// Moves all work off the spine into guarded blocks, and makes the spine's loops vote.
void put_in_lockstep(Plan& plan);

}  // namespace kw::printer
