#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/host_memory.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/segments.hpp"

namespace kw::detail {

class DeviceState;

/// Whose memory a buffer has borrowed. See borrowing.hpp.
struct Lender {
  providers::Memory memory = 0;
  /// Null for the host.
  DeviceState* device = nullptr;
};

/// What a buffer and its views share. No command keeps it alive: when the last handle goes, its blocks return
/// to their pools at once, along with the fences of their users. The runtime's lock guards it.
class BufferState : public std::enable_shared_from_this<BufferState> {
 public:
  BufferState(std::size_t size, std::size_t alignment);
  BufferState(const BufferState&) = delete;
  BufferState& operator=(const BufferState&) = delete;
  ~BufferState();

  /// Unlike its address, this is never used again.
  const std::uint64_t identity;
  const std::size_t size;
  const std::size_t alignment;
  Segments segments;
  /// Those that distinct failures kept apart when it was last gathered on the host.
  std::size_t unjoinable_segments = 0;
  /// Made when it is first needed, and shared with the commands that use it.
  std::shared_ptr<const providers::HostMemory> host_memory;
  /// A bridge has used it, so its segments may have recipes and snapshots.
  bool is_journaled = false;
  /// See set_origin().
  std::shared_ptr<Snapshot> origin;
  std::optional<Lender> lender;

  [[nodiscard]] Range whole() const { return {0, size}; }
  void allocate_host_memory(Lock& lock);
  /// No byte on the host is current, and no command uses them.
  void replace_host_memory(Lock& lock);

  /// Where that device's kernels find it; nothing if it has no memory for them yet.
  [[nodiscard]] std::optional<Site> site_for(const DeviceState& device) const;
  [[nodiscard]] providers::Place place(Site site, std::size_t offset) const;
  /// Changes whenever the site's memory does.
  [[nodiscard]] std::uint64_t serial(Site site) const {
    return site == host_site ? host_serial_ : replica(site).block.serial;
  }
  /// Their sites follow the host's.
  [[nodiscard]] std::size_t replica_count() const { return replicas_.size(); }
  /// Not for the host's site.
  [[nodiscard]] DeviceState& device_at(Site site) const { return *replica(site).device; }

  /// What a block for it must hold.
  [[nodiscard]] std::uint64_t block_bytes() const;
  void attach(DeviceState& device, Block block);
  /// Returns the site's block to its pool, whatever it holds.
  void detach(Site site);
  /// Makes it the last to be evicted there.
  void touch(Site site);

 private:
  struct Replica {
    DeviceState* device;
    /// Its memory is 0 while the buffer is evicted.
    Block block;
    std::list<BufferState*>::iterator resident;
  };

  [[nodiscard]] const Replica& replica(Site site) const { return replicas_[site - 1]; }

  std::vector<Replica> replicas_;
  std::uint64_t host_serial_ = 0;
};

/// What an operation does to a range. Its caller keeps the buffer alive.
struct BufferUse {
  BufferState* buffer = nullptr;
  Range range;
  bool reads = false;
  bool writes = false;
  /// It reads only after a launch of the same sequence has written the range without reading it.
  bool writes_first = false;
  /// Of the kernel, for a single launch.
  std::size_t parameter = 0;
};

}  // namespace kw::detail
