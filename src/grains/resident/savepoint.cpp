#include "grains/resident/savepoint.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "bridge/recovery/entry.hpp"
#include "runtime/access.hpp"
#include "runtime/claim.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {

Savepoint::Savepoint(UntypedBuffer buffer)
    : buffer_(std::move(buffer)), state_(*Access::state(buffer_).buffer) {
  const BufferUse use{.buffer = &state_, .range = state_.whole(), .reads = true};
  Lock lock = lock_runtime();
  const Claim claim(lock, Claim::Kind::use, {&use, 1});
  take_snapshots(lock, state_, use.range,
                 [&](const Segment& segment, std::shared_ptr<const Snapshot> snapshot) {
                   parts_.push_back({segment.range, std::move(snapshot), segment.recipe});
                 });
}

bool Savepoint::Part::is_still(const Segment& segment) const {
  if (recipe || segment.recipe) return segment.recipe == recipe;
  if (!snapshot) return segment.is_zero;
  // Whatever writes to the host's bytes first parts them from their snapshot.
  return segment.snapshot.lock() == snapshot && segment.copies[host_site].is_current &&
         (!segment.verdict || segment.verdict->is_good());
}

std::vector<Range> Savepoint::changes() const {
  std::vector<Range> all;
  const Lock lock = lock_runtime();
  for (const Part& part : parts_) {
    state_.segments.for_each(part.range, [&](const Segment& segment) {
      if (!part.is_still(segment)) all.push_back(segment.range.within(part.range));
    });
  }
  return all;
}

std::span<const Savepoint::Part> Savepoint::parts_in(const Range& range) const {
  const auto first =
      std::ranges::partition_point(parts_, [&](const Part& part) { return part.range.end <= range.begin; });
  return {first, std::ranges::partition_point(
                     parts_, [&](const Part& part) { return part.range.begin < range.end; })};
}

void Savepoint::prepare(std::span<const Range> ranges) const {
  // Oldest first, so that each replay starts from the one before.
  std::map<Version, Recipe*> recipes;
  for (const Range& range : ranges) {
    for (const Part& part : parts_in(range)) {
      if (part.recipe) recipes.emplace(static_cast<const Entry&>(*part.recipe).version, part.recipe.get());
    }
  }
  for (const auto& [version, recipe] : recipes) recipe->rebuild();
}

void Savepoint::read(const Range& range, std::span<std::byte> to) const {
  for (const Part& part : parts_in(range)) {
    const Range wanted = part.range.within(range);
    const std::span place = to.subspan(wanted.begin - range.begin, wanted.size());
    if (part.snapshot) {
      part.snapshot->read(wanted, place.data());
    } else if (!part.recipe) {
      std::ranges::fill(place, std::byte{});
    } else if (const std::shared_ptr<const Verdict> verdict = part.recipe->verdict(state_, wanted)) {
      std::rethrow_exception(verdict->failures.front()->error());
    } else {
      part.recipe->restore(state_, wanted, place.data());
    }
  }
}

void Savepoint::restore() const {
  const std::vector<Range> ranges = changes();
  prepare(ranges);
  UntypedBuffer buffer = buffer_;
  for (const Range& range : ranges)
    buffer.view(range.begin, range.size()).write_in_place([&](std::span<std::byte> bytes) {
      read(range, bytes);
    });
}

void bring_home(const UntypedBuffer& buffer) {
  buffer.read_in_place([](std::span<const std::byte>) {});
}

void protect(const UntypedBuffer& buffer) {
  const BufferState& state = *Access::state(buffer).buffer;
  std::vector<Range> at_risk;
  Lock lock = lock_runtime();
  state.segments.for_each(state.whole(), [&](const Segment& segment) {
    const bool is_kept = segment.recipe || segment.copies[host_site].is_current;
    if (!is_kept || (segment.verdict && !segment.verdict->is_good())) at_risk.push_back(segment.range);
  });
  lock.unlock();
  for (const Range& range : at_risk) bring_home(buffer.view(range.begin, range.size()));
}

}  // namespace kw::detail
