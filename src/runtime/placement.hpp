// Finds device memory for buffers, and takes it back.
#pragma once

#include "runtime/buffer_state.hpp"
#include "runtime/lock.hpp"
#include "runtime/queue_state.hpp"

namespace kw::detail {

/// The ranges that no other site can supply.
std::vector<Range> only_current_at(const BufferState& buffer, Site site);

/// Gives the buffer memory that the queue's kernels can use, and returns its site. The caller holds a Claim.
/// If the device is full it empties the pool and evicts buffers that nobody has claimed, and only then throws
/// kw::OutOfMemoryError.
Site place_buffer(Lock& lock, BufferState& buffer, QueueState& queue);

/// For a driver that has run out of memory for its own needs. Returns whether anything could be released.
bool release_some_memory(Lock& lock, DeviceState& device);

/// Bounds the cost of tracking a buffer that very many views have cut up, by gathering it on the host. The
/// caller has not claimed it.
void limit_segments(Lock& lock, BufferState& buffer);

}  // namespace kw::detail
