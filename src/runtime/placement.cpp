#include "runtime/placement.hpp"

#include <vector>

#include <fmt/format.h>

#include "runtime/borrowing.hpp"
#include "runtime/claim.hpp"
#include "runtime/device_state.hpp"
#include "runtime/movement.hpp"
#include "runtime/recipe.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t max_segments = 4096;

// How many of the least recently used buffers are searched for one that needs no download.
constexpr std::size_t eviction_candidates = 64;

BufferState* choose_victim(const DeviceState& device) {
  BufferState* oldest = nullptr;
  std::size_t seen = 0;
  for (BufferState* buffer : device.residents) {
    if (!Claim::is_free(*buffer)) continue;
    if (only_current_at(*buffer, buffer->site_for(device).value()).empty()) return buffer;
    if (oldest == nullptr) oldest = buffer;
    if (++seen == eviction_candidates) break;
  }
  return oldest;
}

/// Returns one buffer's block to the pool, if there is a buffer that can spare it.
bool evict_one(Lock& lock, DeviceState& device) {
  BufferState* victim = choose_victim(device);
  if (victim == nullptr) return false;
  std::shared_ptr<BufferState> owner = victim->weak_from_this().lock();
  if (!owner) {  // Its destructor is waiting for the lock.
    victim->detach(victim->site_for(device).value());
    return true;
  }

  std::exception_ptr error;
  try {
    const BufferUse use{.buffer = victim, .range = victim->whole(), .writes = true};
    const Claim claim(lock, Claim::Kind::upkeep, {&use, 1}, &device);
    if (const std::optional<Site> site = victim->site_for(device)) {
      for (const Range& range : only_current_at(*victim, *site)) bring_to_host(lock, *victim, range);
      victim->detach(*site);
    }
  } catch (...) {
    error = std::current_exception();
  }
  const Unlocked unlocked(lock);
  owner.reset();
  if (error) std::rethrow_exception(error);
  return true;
}

bool can_ever_fit(Lock& lock, DeviceState& device, std::uint64_t bytes) {
  const Unlocked unlocked(lock);
  const std::uint64_t largest = device.description().capabilities.max_memory_allocation_size;
  return largest == 0 || bytes <= largest;
}

Block obtain_block(Lock& lock, QueueState& queue, std::uint64_t bytes) {
  DeviceState& device = queue.device;
  MemoryPool& pool = device.pool;
  // The pool's blocks may be about to go with the device's executor.
  device.throw_if_lost();
  if (std::optional<Block> block = pool.take(bytes, &queue)) return std::move(*block);
  if (pool.is_over_limit()) {
    const Unlocked unlocked(lock);
    queue.poll();
  }
  while (true) {
    std::string refusal;
    try {
      return pool.allocate(lock, bytes);
    } catch (const OutOfMemoryError& error) {
      refusal = error.what();
    }
    const bool can_fit = can_ever_fit(lock, device, bytes);
    if (std::optional<Block> block = pool.take(bytes, nullptr)) return std::move(*block);
    if (can_fit && (pool.release_unused(lock) || pool.release_all(lock))) continue;
    if (!can_fit || !evict_one(lock, device)) {
      throw OutOfMemoryError(
          fmt::format("device {} has no room for a buffer of {} bytes beside the {} bytes in use: {}",
                      device.id, bytes, device.statistics.bytes_in_use, refusal));
    }
    if (std::optional<Block> block = pool.take(bytes, nullptr)) return std::move(*block);
    pool.release_all(lock);
  }
}

}  // namespace

std::vector<Range> only_current_at(const BufferState& buffer, Site site) {
  std::vector<Range> ranges;
  buffer.segments.for_each(buffer.whole(), [&](const Segment& segment) {
    if (!segment.copies[site].is_current) return;
    for (Site other = 0; other < segment.copies.size(); ++other) {
      if (other != site && can_supply(buffer, segment, other)) return;
    }
    if (!ranges.empty() && ranges.back().end == segment.range.begin) {
      ranges.back().end = segment.range.end;
    } else {
      ranges.push_back(segment.range);
    }
  });
  return ranges;
}

Site place_buffer(Lock& lock, BufferState& buffer, QueueState& queue) {
  DeviceState& device = queue.device;
  if (buffer.lender && device.metal && device.uses_host_memory()) move_into_own_pages(lock, buffer);
  if (const std::optional<Site> site = buffer.site_for(device)) return *site;
  if (device.uses_host_memory()) {
    buffer.allocate_host_memory(lock);
    return host_site;
  }
  Block block = obtain_block(lock, queue, buffer.block_bytes());
  block.queue = &queue;
  if (buffer.site_for(device)) {
    device.pool.give_back(std::move(block));  // Another thread was quicker.
  } else {
    buffer.attach(device, std::move(block));
  }
  return buffer.site_for(device).value();
}

bool release_some_memory(Lock& lock, DeviceState& device) {
  if (device.pool.release_all(lock)) return true;
  if (!evict_one(lock, device)) return false;
  device.pool.release_all(lock);
  return true;
}

void limit_segments(Lock& lock, BufferState& buffer) {
  if (buffer.segments.count() < max_segments + buffer.unjoinable_segments || !Claim::is_free(buffer)) return;
  const BufferUse use{.buffer = &buffer, .range = buffer.whole(), .writes = true};
  const Claim claim(lock, Claim::Kind::upkeep, {&use, 1});

  Fences users;
  buffer.segments.for_each(use.range, [&](const Segment& segment) {
    for (const Copy& copy : segment.copies) copy.add_users_to(users);
  });
  {
    const Unlocked unlocked(lock);
    users.wait();
  }
  if (std::optional<Damage> damage = secure(lock, buffer, use.range)) {
    // Its next reader repairs it.
    const Unlocked unlocked(lock);
    damage.reset();
  }
  buffer.segments.tidy();
  if (buffer.segments.count() > max_segments / 2) {
    preserve_snapshots(lock, buffer, use.range);
    bring_to_host(lock, buffer, use.range);
    buffer.segments.update(use.range, [](Segment& segment) { segment.mark_written(host_site); });
  }
  buffer.unjoinable_segments = buffer.segments.count() > max_segments / 2 ? buffer.segments.count() : 0;
}

}  // namespace kw::detail
