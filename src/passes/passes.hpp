// The single transformations that pipeline.cpp puts in order. Those that return bool say whether they changed
// anything.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.hpp"

namespace kw::passes {

/// Inlines every call, and drops the functions that are not kernels.
void inline_calls(ir::Module& module);

/// Guards each integer division against a zero divisor and overflow.
void check_divisions(ir::Function& kernel);

/// Folds constants, merges equal operations and loads, flattens constructs and removes dead code.
void simplify(ir::Function& kernel);

bool remove_dead_code(ir::Function& kernel);

/// Replaces branches that only choose between cheap values by `select`.
bool speculate_branches(ir::Function& kernel);

/// Turns an access through a choice of locals or elements, such as std::max returns, into a choice of
/// accesses.
bool split_selected_accesses(ir::Function& kernel);

/// The checker must see in memory what may be read before it is set, or at a misaligned address.
enum class Promotion : std::uint8_t { everything, only_sound };

/// Replaces each part of a local object that is only accessed at a fixed offset by SSA values.
bool promote_locals(ir::Function& kernel, Promotion promotion);

/// Simplifies and promotes until nothing changes.
void promote_all(ir::Function& kernel, Promotion promotion = Promotion::everything);

/// Adds a `forget` where a loop begins a local object's life anew.
void mark_lifetimes(ir::Function& kernel);

/// Protects each access to memory that can change from later passes. It needs resolved pointers.
void keep_accesses(ir::Function& kernel);

/// Clears what only the checker reads of an access.
void drop_claims(ir::Function& kernel);

/// Gives each item its own copy of a struct parameter that the kernel modifies.
void copy_written_arguments(ir::Function& kernel);

/// Replaces each pointer by an object and a byte offset, and adds the bounds checks.
void resolve_pointers(const ir::Module& module, ir::Function& kernel, bool checked);

/// Drops the stated masks, and spells each subgroup barrier as a ballot between fences.
void lower_warps(ir::Function& kernel);

/// Makes a launch fail if two lanes name each other in the masks of calls that they reach by different ways.
/// It needs resolved pointers, and lower_warps after it.
void check_meetings(ir::Function& kernel);

/// Puts subgroup barriers around each volatile store to shared memory, which is how CUDA code from before
/// __syncwarp expects the lanes of a warp to behave. It needs resolved pointers, and lower_warps after it.
void keep_warps_in_step(ir::Function& kernel);

/// Guards each atomic whose address may be misaligned, which would kill a GPU's context.
void check_atomic_alignment(ir::Function& kernel);

/// Refuses what depends on other items within an `attempt`, which an item may leave at any point.
void confine_attempts(const ir::Module& module, const ir::Function& kernel);

/// Turns each `attempt` into a block, and the checks within it into exits. No later pass may add a check.
bool catch_checks(ir::Function& kernel);

/// Whether some lanes of a vector could pass a barrier by and go on working.
bool has_divergent_barrier(const ir::Function& kernel);

/// Rewrites the kernel as a loop around one barrier, at which every item that has not returned arrives.
void converge_barriers(ir::Function& kernel);

/// Gives a loop a second copy without the checks that a test ahead of it shows to pass. Items choose their
/// copy one by one, so they may wait at different barriers. Returns where it did so.
std::vector<ir::Location> version_loops(ir::Function& kernel);

/// Where a loop's counter starts at a different number in each lane but has the same distance to go, counts
/// the steps instead, so that the lanes stay together. Returns where it did so.
std::vector<ir::Location> count_even_loops(ir::Function& kernel);

/// Gives a jump that is taken for a uniform reason or a varying one a branch for each, which keeps the
/// uniform one out of the mask. Returns where it did so.
std::vector<ir::Location> split_exits(ir::Function& kernel);

void drop_unused_objects(ir::Function& kernel);

/// Records which buffers each kernel reads and writes, and keeps only the source lines that checks quote.
void record_effects(ir::Module& module);

}  // namespace kw::passes
