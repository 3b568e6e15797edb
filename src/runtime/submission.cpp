// Gets a launch into its queue. launch.cpp follows it from there.
#include <algorithm>

#include "runtime/claim.hpp"
#include "runtime/launch.hpp"
#include "runtime/movement.hpp"
#include "runtime/placement.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

void bring_buffers(Lock& lock, QueueState& queue, std::span<const BufferUse> uses) {
  for (const BufferUse& use : uses) {
    // A kernel that only writes needs the old bytes too, since it may leave some of them.
    if (!use.reads && !use.writes) continue;
    if (const Site site = use.buffer->site_for(queue.device).value(); site == host_site) {
      bring_to_host(lock, *use.buffer, use.range);
      if (use.writes) preserve_snapshots(lock, *use.buffer, use.range);
    } else {
      bring_to_device(lock, *use.buffer, use.range, site, queue);
    }
  }
}

}  // namespace

void Launch::submit(const std::shared_ptr<Launch>& launch, const QueueLease& lease,
                    std::span<const BufferUse> uses) {
  DeviceState& device = launch->device_;
  if (lease.timeout) launch->time_limit = std::make_shared<TimeLimit>(*lease.timeout);
  Lock lock = lock_runtime();
  for (const BufferUse& use : uses) limit_segments(lock, *use.buffer);
  launch->queue_id_ = lease.id;
  if (!launch->print_sink_) launch->print_sink_ = lease.print_sink ? lease.print_sink : device.print_sink;
  try {
    claim_and_attempt(lock, Claim::Kind::use, launch, lease, uses);
  } catch (const OutOfMemoryError&) {
    if (device.uses_host_memory() || !launch->terms_.waits_for_memory) throw;
    // Other threads may have held the buffers that had to go.
    claim_and_attempt(lock, Claim::Kind::use_and_evict, launch, lease, uses);
  }
  lease.queue.make_room(lock);
}

void Launch::claim_and_attempt(Lock& lock, Claim::Kind kind, const std::shared_ptr<Launch>& launch,
                               const QueueLease& lease, std::span<const BufferUse> uses) {
  for (;; launch->clear_the_way(lock)) {
    const Claim claim(lock, kind, uses, &launch->device_);
    if (!launch->admit(lock, uses)) continue;
    attempt(lock, launch, lease, uses);
    return launch->was_queued(lock, uses);
  }
}

bool Launch::admit(Lock& lock, std::span<const BufferUse> uses) {
  for (const BufferUse& use : uses) {
    if (use.reads || use.writes) damage_ = secure(lock, *use.buffer, use.range);
    if (damage_) return false;
  }
  return true;
}

void Launch::clear_the_way(Lock& lock) {
  if (damage_) repair(lock, *std::exchange(damage_, std::nullopt));
}

void Launch::attempt(Lock& lock, const std::shared_ptr<Launch>& launch, const QueueLease& lease,
                     std::span<const BufferUse> uses) {
  // All memory comes first, so that nothing is copied for a launch that cannot fit.
  for (const BufferUse& use : uses) place_buffer(lock, *use.buffer, lease.queue);
  while (true) {
    try {
      bring_buffers(lock, lease.queue, uses);
      launch->bind(lock, uses);
      const Fences after = launch->gather(lease.queue, uses);
      lease.queue.submit(lock, after, launch, [&](providers::Queue& queue) { return launch->issue(queue); });
      return launch->commit(launch, uses);
    } catch (const OutOfMemoryError&) {
      if (!release_some_memory(lock, launch->device_)) throw;
    }
  }
}

Fences Launch::gather(QueueState& queue, std::span<const BufferUse> uses) {
  submitted_ = Scheduler::instance().advance();
  inputs_.clear();
  host_memory_.clear();
  if (device_.uses_host_memory()) host_memory_.reserve(uses.size());

  Fences after;
  const auto follow = [&](const Fence& fence) {
    if (fence.queue != &queue) after.add(fence);
  };
  std::size_t output = 0;
  for (const BufferUse& use : uses) {
    const Site site = use.buffer->site_for(device_).value();
    if (site == host_site) host_memory_.push_back(use.buffer->host_memory);
    if (!use.reads && !use.writes) continue;
    const Input::Role role = !use.reads         ? Input::Role::overwritten
                             : use.writes_first ? Input::Role::read_after_writing
                                                : Input::Role::read;
    use.buffer->segments.for_each(use.range, [&](const Segment& segment) {
      const Copy& copy = segment.copies[site];
      follow(copy.write);
      if (use.writes) std::ranges::for_each(copy.reads, follow);
      add_input(copy.filling, Input::Role::read, output);
      add_input(segment.verdict, role, output);
    });
    if (use.writes) ++output;
  }
  outputs_ = std::vector<Verdict>(output);
  return after;
}

void Launch::add_input(const std::shared_ptr<const Verdict>& verdict, Input::Role role, std::size_t output) {
  if (verdict && !verdict->is_good()) inputs_.push_back({verdict, role, output});
}

void Launch::commit(const std::shared_ptr<Launch>& self, std::span<const BufferUse> uses) noexcept {
  auto output = outputs_.begin();
  for (const BufferUse& use : uses) {
    const Site site = use.buffer->site_for(device_).value();
    use.buffer->touch(site);
    if (!use.writes) {
      use.buffer->segments.update(use.range,
                                  [&](Segment& segment) { segment.copies[site].reads.add(fence); });
      continue;
    }
    Verdict& verdict = *output++;
    verdict.due = fence;
    use.buffer->segments.update(use.range, [&](Segment& segment) {
      segment.mark_written(site);
      segment.verdict = {self, &verdict};
      segment.recipe = recipe();
      segment.copies[site].write = fence;
      segment.copies[site].reads.clear();
    });
  }
}

}  // namespace kw::detail
