#include "grains/post/ledger.hpp"

#include <limits>

namespace kw::detail {

std::uint64_t Ledger::close_wave() {
  const std::uint64_t closed = live_.back().number;
  std::erase_if(live_, [&](const Wave& wave) {
    const bool is_over = counts_[wave.id].from_callers == 0 && counts_[wave.id].from_silo == 0;
    if (is_over) free_ids_.push_back(wave.id);
    return is_over;
  });
  if (free_ids_.empty()) {
    // Only cascades that never end use up the ids. The wave then stays open, and its waiters wait longer.
    if (counts_.size() > std::numeric_limits<std::uint16_t>::max()) return closed;
    free_ids_.push_back(static_cast<std::uint16_t>(counts_.size()));
    counts_.emplace_back();
  }
  live_.push_back({closed + 1, free_ids_.back()});
  free_ids_.pop_back();
  return closed;
}

Ledger::Count Ledger::total(std::uint64_t last) const {
  Count total;
  for (const Wave& wave : live_) {
    if (wave.number > last) break;
    total.from_callers += counts_[wave.id].from_callers;
    total.from_silo += counts_[wave.id].from_silo;
  }
  return total;
}

}  // namespace kw::detail
