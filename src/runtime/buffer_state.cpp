#include "runtime/buffer_state.hpp"

#include <algorithm>
#include <utility>

#include "runtime/device_state.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

std::shared_ptr<const providers::HostMemory> new_host_memory(Lock& lock, const BufferState& buffer) {
  const Unlocked unlocked(lock);
  return std::make_shared<providers::HostMemory>(
      providers::HostMemory::for_kernels(buffer.size, buffer.alignment));
}

}  // namespace

BufferState::BufferState(std::size_t size, std::size_t alignment)
    : identity(new_version()), size(size), alignment(alignment), segments(size) {}

BufferState::~BufferState() {
  if (replicas_.empty()) return;
  Lock lock = lock_runtime();
  for (Site site = 1; site <= replicas_.size(); ++site) {
    if (replica(site).block.memory != 0) detach(site);
  }
  for (const Replica& each : replicas_) each.device->pool.shrink_to_limit(lock);
}

void BufferState::allocate_host_memory(Lock& lock) {
  if (host_memory) return;
  auto fresh = new_host_memory(lock, *this);
  if (!host_memory) host_memory = std::move(fresh);
}

void BufferState::replace_host_memory(Lock& lock) {
  host_memory = new_host_memory(lock, *this);
  ++host_serial_;
}

std::optional<Site> BufferState::site_for(const DeviceState& device) const {
  if (device.uses_host_memory()) return host_memory ? std::optional(host_site) : std::nullopt;
  for (Site site = 1; site <= replicas_.size(); ++site) {
    if (replica(site).device == &device && replica(site).block.memory != 0) return site;
  }
  return std::nullopt;
}

providers::Place BufferState::place(Site site, std::size_t offset) const {
  if (site == host_site) return {reinterpret_cast<std::uintptr_t>(host_memory->data()), offset};
  // If a Memory is a handle and not an address, this skips whole units of the block's own alignment in vain.
  const providers::Memory memory = replica(site).block.memory;
  const std::uint64_t padding = -memory % alignment / block_alignment * block_alignment;
  return {memory, padding + offset};
}

std::uint64_t BufferState::block_bytes() const {
  const std::uint64_t most_padding = std::max<std::uint64_t>(alignment, block_alignment) - block_alignment;
  return (size + block_alignment - 1) / block_alignment * block_alignment + most_padding;
}

void BufferState::attach(DeviceState& device, Block block) {
  auto entry = std::ranges::find(replicas_, &device, &Replica::device);
  if (entry == replicas_.end()) {
    segments.add_site();
    entry = replicas_.insert(entry, {.device = &device});
  }
  const auto site = static_cast<Site>(entry - replicas_.begin()) + 1;
  // Whatever fills the block waits for its readers, and so for those of its earlier buffer.
  const Fences users = std::exchange(block.users, {});
  segments.update(whole(), [&](Segment& segment) { segment.copies[site].reads.add(users); });
  entry->resident = device.residents.insert(device.residents.end(), this);
  entry->block = std::move(block);
}

void BufferState::detach(Site site) {
  Replica& entry = replicas_[site - 1];
  Block block = std::exchange(entry.block, {});
  segments.update(whole(), [&](Segment& segment) {
    segment.copies[site].add_users_to(block.users);
    segment.copies[site] = {};
  });
  entry.device->residents.erase(entry.resident);
  if (!block.is_borrowed) entry.device->pool.give_back(std::move(block));
}

void BufferState::touch(Site site) {
  if (site == host_site) return;
  std::list<BufferState*>& residents = device_at(site).residents;
  residents.splice(residents.end(), residents, replica(site).resident);
}

}  // namespace kw::detail
