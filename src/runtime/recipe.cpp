#include "runtime/recipe.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/claim.hpp"
#include "runtime/movement.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

bool is_spoilt_by_a_device(const Segment& segment) {
  return segment.verdict && segment.verdict->is_bad() &&
         std::ranges::any_of(segment.verdict->failures, blames_device, &Failure::error);
}

/// The parts of the range whose segments `is_wanted` accepts, with neighbours joined.
template <class Predicate>
std::vector<Range> parts_where(const BufferState& buffer, const Range& range, Predicate is_wanted) {
  std::vector<Range> parts;
  buffer.segments.for_each(range, [&](const Segment& segment) {
    if (!is_wanted(segment)) return;
    const Range part = segment.range.within(range);
    if (parts.empty() || parts.back().end != part.begin) parts.push_back(part);
    parts.back().end = part.end;
  });
  return parts;
}

void transplant(Lock& lock, BufferState& buffer, const Range& range, const Recipe& recipe) {
  Fences users;
  buffer.segments.for_each(range,
                           [&](const Segment& segment) { segment.copies[host_site].add_users_to(users); });
  buffer.allocate_host_memory(lock);
  preserve_snapshots(lock, buffer, range);
  {
    const Unlocked unlocked(lock);
    users.wait();
    recipe.restore(buffer, range, buffer.host_memory->data() + range.begin);
  }
  buffer.segments.update(range, [&](Segment& segment) {
    segment.mark_written(host_site);
    segment.verdict = recipe.verdict(buffer, segment.range);
    segment.recipe.reset();
  });
}

}  // namespace

bool blames_device(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const RebuildError&) {
    return false;
  } catch (const TimeoutError&) {
    return true;
  } catch (const DeviceError& failure) {
    return failure.failure_class() != FailureClass::kernel_bug;
  } catch (const UnsupportedError&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::optional<Damage> fetch(Lock& lock, BufferState& buffer, const Range& range) {
  if (!buffer.is_journaled) return std::nullopt;
  Fences writers;
  buffer.segments.for_each(range, [&](const Segment& segment) {
    if (segment.recipe && segment.verdict) writers.add(segment.verdict->due);
  });
  if (!writers.passed()) {
    const Unlocked unlocked(lock);
    writers.wait();
  }

  const auto is_away = [](const Segment& segment) {
    return segment.recipe && !segment.copies[host_site].is_current && !is_spoilt_by_a_device(segment);
  };
  for (const Range& part : parts_where(buffer, range, is_away)) {
    try {
      bring_to_host(lock, buffer, part);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): what has not arrived is damage.
    }
  }

  std::optional<Damage> damage;
  buffer.segments.all_of(range, [&](const Segment& segment) {
    const bool is_damaged =
        segment.recipe && (!segment.copies[host_site].is_current || is_spoilt_by_a_device(segment));
    if (is_damaged) damage = {&buffer, segment.range.within(range), segment.recipe};
    return !is_damaged;
  });
  return damage;
}

std::optional<Damage> secure(Lock& lock, BufferState& buffer, const Range& range) {
  std::optional<Damage> damage = fetch(lock, buffer, range);
  if (!damage) {
    drop_recipes(lock, buffer, range);
  } else if (damage->range.begin > range.begin) {
    drop_recipes(lock, buffer, {range.begin, damage->range.begin});
  }
  return damage;
}

void drop_recipes(Lock& lock, BufferState& buffer, const Range& range) {
  if (!buffer.is_journaled || buffer.segments.all_of(range, [](const Segment& each) { return !each.recipe; }))
    return;
  std::vector<std::shared_ptr<Recipe>> dropped;
  buffer.segments.update(range, [&](Segment& segment) { dropped.push_back(std::move(segment.recipe)); });
  const Unlocked unlocked(lock);
  dropped.clear();
}

void repair(Lock& lock, Damage damage) {
  const Unlocked unlocked(lock);
  const std::shared_ptr<Recipe> recipe = std::move(damage.recipe);
  recipe->rebuild();

  // No reader may be between copying the spoilt bytes and learning that they are spoilt.
  Lock relocked = lock_runtime();
  const BufferUse use{.buffer = damage.buffer, .range = damage.range, .writes = true};
  const Claim claim(relocked, Claim::Kind::use, {&use, 1});
  const auto is_untouched = [&](const Segment& segment) { return segment.recipe == recipe; };
  for (const Range& part : parts_where(*use.buffer, use.range, is_untouched)) {
    transplant(relocked, *use.buffer, part, *recipe);
  }
}

}  // namespace kw::detail
