#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/fence.hpp"

namespace kw::detail {

class Recipe;
class Snapshot;

/// Bytes of a buffer. It is never empty.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
  /// The two overlap.
  [[nodiscard]] Range within(const Range& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

/// Numbers the memories in which one buffer has had a copy.
using Site = std::size_t;
inline constexpr Site host_site = 0;

/// A segment's bytes in one memory.
struct Copy {
  /// They are the latest, once `write` has passed and unless `filling` turns out bad.
  bool is_current = false;
  /// Of the upload or the clearing that made them so. While there is one, the host's copy is current too.
  std::shared_ptr<const Verdict> filling;
  Fence write;
  Fences reads;

  [[nodiscard]] bool is_usable() const { return is_current && !(filling && filling->is_bad()); }
  /// Adds what a writer must wait for.
  void add_users_to(Fences& fences) const {
    fences.add(write);
    fences.add(reads);
  }

  friend bool operator==(const Copy&, const Copy&) = default;
};

/// A range in which all bytes have the same history.
struct Segment {
  Range range;
  /// Nothing has written them.
  bool is_zero = true;
  /// On the content, from the launch that wrote it last. Null if there is nothing against it.
  std::shared_ptr<const Verdict> verdict;
  /// By site.
  std::vector<Copy> copies;
  /// Null unless a bridge wrote them last, and nobody has made sure of them since.
  std::shared_ptr<Recipe> recipe;
  /// It borrows their place in host memory, whether or not that is current.
  std::weak_ptr<Snapshot> snapshot;

  /// Makes the copy at that site the only current one.
  void mark_written(Site site);
};

/// Cuts a buffer into segments at the edges of the views that were used, and joins them again when their
/// histories no longer differ. A callback must not let go of the runtime's lock.
class Segments {
 public:
  explicit Segments(std::size_t bytes);

  [[nodiscard]] std::size_t count() const { return by_end_.size(); }
  void add_site();

  /// Shows the segments that overlap the range, in order, for as long as `look` returns true.
  template <class Look>
  bool all_of(const Range& range, Look look) const {
    for (auto entry = by_end_.upper_bound(range.begin);
         entry != by_end_.end() && entry->second.range.begin < range.end; ++entry) {
      if (!look(entry->second)) return false;
    }
    return true;
  }

  template <class Look>
  void for_each(const Range& range, Look look) const {
    all_of(range, [&](const Segment& segment) {
      look(segment);
      return true;
    });
  }

  /// Changes exactly that range.
  template <class Change>
  void update(const Range& range, Change change) {
    // In this order, because a split leaves the old entry with the upper part.
    const auto last = split_at(range.end);
    const auto first = split_at(range.begin);
    for (auto entry = first; entry != last; ++entry) change(entry->second);
    if (by_end_.size() > 1) join_around(first, last);
  }

  /// Joins all that can be.
  void tidy();

 private:
  using Map = std::map<std::size_t, Segment>;

  /// Returns the segment that then begins there.
  Map::iterator split_at(std::size_t offset);
  void join_around(Map::iterator first, Map::iterator last);
  void join(Map::iterator first, Map::iterator last);

  Map by_end_;
  /// Segments that nobody touches again become equal as their commands finish, so all are looked at whenever
  /// their number has doubled.
  std::size_t tidy_at_ = 0;
};

}  // namespace kw::detail
