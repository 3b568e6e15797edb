// Brings a buffer's bytes to where they are needed. The caller holds a Claim on the range.
//
// Uploads and clearings go into the queue of the launch that needs them. The host waits for downloads and for
// copies between devices, since a provider can order a queue only behind another of the same device.
#pragma once

#include "runtime/buffer_state.hpp"
#include "runtime/lock.hpp"
#include "runtime/queue_state.hpp"

namespace kw::detail {

[[nodiscard]] bool is_current_at(const BufferState& buffer, const Range& range, Site site);

/// Whether a working device, or the host, has the segment's latest bytes at that site.
[[nodiscard]] bool can_supply(const BufferState& buffer, const Segment& segment, Site site);

/// For bytes that only a lost device had: makes the host's stale ones current, under a verdict that keeps
/// them from being read. The buffer has host memory, and the device's commands on it have retired.
void write_off(BufferState& buffer, const Range& range, const DeviceState& device);

/// These throw kw::DeviceError if a copy fails, and the data then stays where it was. Bytes that only a lost
/// device had get a bad verdict instead.
void bring_to_host(Lock& lock, BufferState& buffer, const Range& range);
void bring_to_device(Lock& lock, BufferState& buffer, const Range& range, Site site, QueueState& queue);
/// Like bring_to_host, but leaves as they are the bytes that only a lost device had.
void rescue_to_host(Lock& lock, BufferState& buffer, const Range& range);

}  // namespace kw::detail
