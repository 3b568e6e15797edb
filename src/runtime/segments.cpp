#include "runtime/segments.hpp"

#include <algorithm>

namespace kw::detail {
namespace {

void forget_the_past(Segment& segment) {
  const auto still_counts = [](const auto& failure) {
    return failure->is_lasting || !failure->acknowledged();
  };
  if (segment.verdict && segment.verdict->is_known &&
      std::ranges::none_of(segment.verdict->failures, still_counts)) {
    segment.verdict.reset();
  }
  if (segment.snapshot.expired()) segment.snapshot.reset();
  for (Copy& copy : segment.copies) {
    if (copy.filling && copy.filling->is_good()) copy.filling.reset();
    if (copy.write.passed()) copy.write = {};
    copy.reads.drop_passed();
  }
}

bool have_one_history(const Segment& one, const Segment& other) {
  return one.is_zero == other.is_zero && one.verdict == other.verdict && one.copies == other.copies &&
         one.recipe == other.recipe && !one.snapshot.owner_before(other.snapshot) &&
         !other.snapshot.owner_before(one.snapshot);
}

}  // namespace

void Segment::mark_written(Site site) {
  is_zero = false;
  for (Copy& copy : copies) {
    copy.is_current = &copy == &copies[site];
    copy.filling.reset();
  }
}

Segments::Segments(std::size_t bytes) {
  by_end_.emplace(bytes, Segment{.range = {0, bytes}}).first->second.copies.push_back({.is_current = true});
}

void Segments::add_site() {
  for (auto& [end, segment] : by_end_) segment.copies.emplace_back();
}

Segments::Map::iterator Segments::split_at(std::size_t offset) {
  const auto entry = by_end_.upper_bound(offset);
  if (entry != by_end_.end() && entry->second.range.begin < offset) {
    by_end_.emplace_hint(entry, offset, entry->second)->second.range.end = offset;
    entry->second.range.begin = offset;
  }
  return entry;
}

void Segments::join_around(Map::iterator first, Map::iterator last) {
  if (by_end_.size() >= tidy_at_) return tidy();
  join(first == by_end_.begin() ? first : std::prev(first), last == by_end_.end() ? last : std::next(last));
}

void Segments::tidy() {
  join(by_end_.begin(), by_end_.end());
  tidy_at_ = 2 * by_end_.size() + 16;
}

void Segments::join(Map::iterator first, Map::iterator last) {
  forget_the_past(first->second);
  for (auto entry = std::next(first); entry != last; first = entry++) {
    forget_the_past(entry->second);
    if (!have_one_history(first->second, entry->second)) continue;
    entry->second.range.begin = first->second.range.begin;
    by_end_.erase(first);
  }
}

}  // namespace kw::detail
