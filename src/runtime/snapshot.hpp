#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include <kernway/runtime/buffer.hpp>

#include "providers/host_memory.hpp"
#include "runtime/lock.hpp"
#include "runtime/segments.hpp"

namespace kw::detail {

/// Tells one content of a range from all others. 0 stands for zeros.
using Version = std::uint64_t;
Version new_version();

/// Bytes of a buffer as they once were. It borrows the buffer's host memory, and copies only what is about to
/// be overwritten there, so weights and the inputs of a GPU cost nothing. Any thread may use it.
class Snapshot {
 public:
  using Refill = std::function<void(std::span<std::byte>)>;

  explicit Snapshot(std::shared_ptr<const providers::HostMemory> borrowed) : borrowed_(std::move(borrowed)) {}
  /// Of a whole buffer of `size` bytes, which `refill` can make again.
  Snapshot(std::size_t size, Refill refill) : refill_(std::move(refill)), refilled_size_(size) {}

  const Version version = new_version();

  void keep(const Range& range);
  void read(const Range& range, std::byte* to) const;

 private:
  struct Kept {
    std::size_t begin;
    providers::HostMemory bytes;
  };

  const std::shared_ptr<const providers::HostMemory> borrowed_;
  const Refill refill_;
  const std::size_t refilled_size_ = 0;
  mutable std::mutex mutex_;
  std::map<std::size_t, Kept> kept_by_end_;
};

/// Gives each segment that has neither a recipe nor only zeros a snapshot, which lasts while someone holds
/// it. `look` sees every segment of the range, with its snapshot or null. The caller holds a Claim.
void take_snapshots(Lock& lock, BufferState& buffer, const Range& range,
                    const std::function<void(const Segment&, std::shared_ptr<const Snapshot>)>& look);

/// Call it, with a Claim that keeps other writers away, before the range is written in host memory.
void preserve_snapshots(Lock& lock, BufferState& buffer, const Range& range);
/// The same, for a range whose bytes on the host are stale and will all be replaced. It may give the buffer
/// other host memory.
void abandon_to_snapshots(Lock& lock, BufferState& buffer, const Range& range);

/// Says that `refill` can make the present content of this whole buffer again, so it needs no checkpoint.
void set_origin(const UntypedBuffer& buffer, Snapshot::Refill refill);

}  // namespace kw::detail
