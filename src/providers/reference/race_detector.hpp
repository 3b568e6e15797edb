// Finds pairs of accesses that nothing orders.
//
// A cell remembers its last plain write and, of each other kind of access, two that are unordered and as far
// apart as it has seen. A barrier that leaves out any of the accesses then leaves out one of those two.
#pragma once

#include <cstdint>
#include <unordered_set>

#include "providers/reference/finding_log.hpp"
#include "providers/reference/ordering.hpp"
#include "providers/reference/program.hpp"
#include "providers/reference/shadow.hpp"

namespace kw::providers::reference {

struct Touch {
  std::uint32_t site = 0;  ///< In Program::accesses.
  Lane lane = 0;
  std::uint64_t offset = 0;  ///< In its object.
  unsigned size = 0;
  /// It left the value that was there.
  bool is_silent = false;
};

class RaceDetector {
 public:
  RaceDetector(const Program& program, const Grid& grid, const Ordering& ordering, FindingLog& log);

  /// The touch's object begins at `start` in the shadow.
  void note(Shadow& shadow, std::uint64_t start, const Touch& touch);

 private:
  /// An access in one word, which is never 0: from the top its time, group, lane and site.
  using Record = std::uint64_t;

  [[nodiscard]] Record record_of(const Touch& touch) const;
  [[nodiscard]] std::uint32_t site_number(Record record) const {
    return static_cast<std::uint32_t>(record & ((std::uint64_t{1} << lane_shift_) - 1)) - 1;
  }
  [[nodiscard]] Item item_of(Record record) const {
    const std::uint64_t below_time = record & ((std::uint64_t{1} << time_shift_) - 1);
    return {below_time >> group_shift_, static_cast<Lane>((below_time >> lane_shift_) & lane_mask_)};
  }
  /// Whether the slot is empty, or holds an access that happens before this one.
  [[nodiscard]] bool is_past(const Shadow& shadow, Record record, Lane lane) const;

  void note_cell(Shadow& shadow, Shadow::Page& page, std::size_t cell, const Touch& touch);
  void remember(Shadow& shadow, Shadow::Page& page, std::size_t cell, AccessKind kind, const Touch& touch);
  /// From the access to that item: 0 if it is over, and otherwise more for a wider barrier that it would
  /// take.
  [[nodiscard]] unsigned distance(const Shadow& shadow, Record record, Lane lane) const;
  /// Returns true if the two are stores that may count as one.
  bool judge(Record earlier, const Touch& touch);

  const Program& program_;
  const Ordering& ordering_;
  FindingLog& log_;
  unsigned lane_shift_;
  unsigned group_shift_;
  unsigned time_shift_;
  std::uint64_t lane_mask_;
  std::unordered_set<std::uint64_t> reported_pairs_;
};

}  // namespace kw::providers::reference
