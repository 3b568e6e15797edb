#include "runtime/snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/access.hpp"
#include "runtime/buffer_state.hpp"
#include "runtime/movement.hpp"

namespace kw::detail {
namespace {

/// The first part of the range that needs a snapshot but is not yet at rest on the host.
std::optional<Range> first_unsettled(const BufferState& buffer, const Range& range, Fences& fences) {
  std::optional<Range> found;
  buffer.segments.all_of(range, [&](const Segment& segment) {
    if (segment.recipe || segment.is_zero) return true;
    const Copy& copy = segment.copies[host_site];
    const bool is_judged = !segment.verdict || segment.verdict->is_known;
    if (copy.is_current && copy.write.passed() && is_judged) return true;
    fences.add(copy.write);
    if (!is_judged) fences.add(segment.verdict->due);
    found = segment.range.within(range);
    return false;
  });
  return found;
}

}  // namespace

Version new_version() {
  static std::atomic<Version> last = 0;
  return ++last;
}

void Snapshot::keep(const Range& range) {
  if (refill_) return;
  providers::HostMemory bytes =
      providers::HostMemory::copy_of({borrowed_->data() + range.begin, range.size()});
  const std::lock_guard lock(mutex_);
  kept_by_end_.try_emplace(range.end, Kept{range.begin, std::move(bytes)});
}

void Snapshot::read(const Range& range, std::byte* to) const {
  if (refill_) {
    if (range.size() == refilled_size_) return refill_({to, range.size()});
    const providers::HostMemory whole(refilled_size_, UntypedBuffer::default_alignment);
    refill_({whole.data(), whole.size()});
    std::memcpy(to, whole.data() + range.begin, range.size());
    return;
  }
  const std::lock_guard lock(mutex_);
  auto kept = kept_by_end_.upper_bound(range.begin);
  for (std::size_t at = range.begin, end = 0; at < range.end; at = end) {
    const std::byte* from = borrowed_->data() + at;
    end = range.end;
    if (kept != kept_by_end_.end() && kept->second.begin <= at) {
      from = kept->second.bytes.data() + (at - kept->second.begin);
      end = std::min(end, kept++->first);
    } else if (kept != kept_by_end_.end()) {
      end = std::min(end, kept->second.begin);
    }
    std::memcpy(to + (at - range.begin), from, end - at);
  }
}

void take_snapshots(Lock& lock, BufferState& buffer, const Range& range,
                    const std::function<void(const Segment&, std::shared_ptr<const Snapshot>)>& look) {
  buffer.is_journaled = true;
  // Another reader may drop a recipe meanwhile, so the search starts afresh until it has needed no wait.
  for (Range rest = range;;) {
    Fences fences;
    if (const std::optional<Range> part = first_unsettled(buffer, rest, fences)) {
      bring_to_host(lock, buffer, *part);
      rest.begin = part->begin;
      const Unlocked unlocked(lock);
      fences.wait();
    } else if (std::exchange(rest.begin, range.begin) == range.begin) {
      break;
    }
  }

  std::shared_ptr<Snapshot> fresh;
  buffer.segments.update(range, [&](Segment& segment) {
    if (segment.recipe || segment.is_zero) return look(segment, nullptr);
    std::shared_ptr<Snapshot> snapshot = segment.snapshot.lock();
    if (!snapshot) {
      if (!fresh) fresh = std::make_shared<Snapshot>(buffer.host_memory);
      segment.snapshot = snapshot = fresh;
    }
    look(segment, std::move(snapshot));
  });
}

void preserve_snapshots(Lock& lock, BufferState& buffer, const Range& range) {
  if (!buffer.is_journaled) return;
  std::vector<std::pair<std::shared_ptr<Snapshot>, Range>> borrowers;
  buffer.segments.for_each(range, [&](const Segment& segment) {
    if (auto snapshot = segment.snapshot.lock())
      borrowers.emplace_back(std::move(snapshot), segment.range.within(range));
  });
  if (borrowers.empty()) return;
  {
    const Unlocked unlocked(lock);
    for (const auto& [snapshot, part] : std::exchange(borrowers, {})) snapshot->keep(part);
  }
  buffer.segments.update(range, [](Segment& segment) { segment.snapshot.reset(); });
}

void abandon_to_snapshots(Lock& lock, BufferState& buffer, const Range& range) {
  const auto is_borrowed = [](const Segment& segment) { return !segment.snapshot.expired(); };
  if (range.size() < buffer.size || buffer.lender || !buffer.segments.all_of(range, is_borrowed)) {
    return preserve_snapshots(lock, buffer, range);
  }
  buffer.replace_host_memory(lock);
  buffer.segments.update(range, [](Segment& segment) { segment.snapshot.reset(); });
}

void set_origin(const UntypedBuffer& buffer, Snapshot::Refill refill) {
  BufferState* state = Access::state(buffer).buffer.get();
  if (state == nullptr) return;
  auto origin = std::make_shared<Snapshot>(state->size, std::move(refill));
  Lock lock = lock_runtime();
  preserve_snapshots(lock, *state, state->whole());
  state->is_journaled = true;
  state->segments.update(state->whole(), [&](Segment& segment) { segment.snapshot = origin; });
  state->origin.swap(origin);
  lock.unlock();
}

}  // namespace kw::detail
