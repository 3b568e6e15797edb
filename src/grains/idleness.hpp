#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// Tells from a rising count of uses which of them are older than a timeout, so that no grain needs a time of
/// its own. It may tell so late by a sixteenth of the timeout.
class Idleness {
 public:
  explicit Idleness(std::optional<std::chrono::nanoseconds> timeout) {
    if (timeout) timeout_ = std::chrono::ceil<std::chrono::microseconds>(*timeout);
  }

  /// All uses below `count` have happened by now.
  void note(std::uint64_t count, Stamp::Time now) {
    constexpr int steps = 16;
    if (!timeout_) return;
    if (spans_.empty() || now - spans_.back().first >= *timeout_ / steps) spans_.push_back({now, now, count});
    spans_.back().last = std::max(spans_.back().last, now);
    spans_.back().count = count;
  }

  [[nodiscard]] Stamp::Time next_due() const {
    return spans_.empty() || !timeout_ ? Stamp::Time::max() : spans_.front().last + *timeout_;
  }

  /// The uses below this count have just become too old; 0 if none has.
  std::uint64_t take_expired(Stamp::Time now) {
    std::uint64_t count = 0;
    for (; next_due() <= now; spans_.pop_front()) count = spans_.front().count;
    return count;
  }

 private:
  struct Span {
    Stamp::Time first;
    Stamp::Time last;
    std::uint64_t count;
  };

  std::optional<std::chrono::microseconds> timeout_;
  std::deque<Span> spans_;
};

}  // namespace kw::detail
