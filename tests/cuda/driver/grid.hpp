#pragma once

#include "kernel_abi.hpp"
#include "machine.hpp"

namespace test_driver {

/// Runs a kernel's blocks one at a time, in a scrambled order, with threads as fibers. It throws a Refusal at
/// an access that is misaligned, or outside all that the kernel may address.
///
/// A kernel of one thread that keeps using mapped host memory is resident. It stops now and then so that the
/// host can answer, and the result, if not null, runs its next stretch.
Stream::Rest run_grid(const Card& card, Link& link, const KernelInfo& kernel, const api::KernelNode& launch);

}  // namespace test_driver
