#pragma once

#include <cstdint>
#include <vector>

#include "grains/post/letter.hpp"

namespace kw::detail {

/// Counts the letters that wait, by wave. Callers' letters join the open wave, and a handler's join that of
/// the letter that caused them. So a flush can wait for what came before it, however much comes after.
class Ledger {
 public:
  struct Count {
    std::int64_t from_callers = 0;
    std::int64_t from_silo = 0;
  };

  /// Negative for letters that leave.
  void add(LetterHeader header, std::int64_t letters = 1) {
    Count& count = counts_[header.wave];
    (header.has(LetterHeader::from_caller) ? count.from_callers : count.from_silo) += letters;
    if (header.has(LetterHeader::from_store)) from_store_ += letters;
  }
  void remove(LetterHeader header) { add(header, -1); }

  [[nodiscard]] std::uint16_t open_wave() const { return live_.back().id; }
  /// Those of the silo's own that the store has brought. Any may be a caller's, from before a restart.
  [[nodiscard]] std::int64_t from_store() const { return from_store_; }

  // These are for between rounds, when no letter is in a batch.

  /// Returns a number for total().
  std::uint64_t close_wave();
  /// Of the waves up to that one.
  [[nodiscard]] Count total(std::uint64_t last = ~std::uint64_t{0}) const;

 private:
  struct Wave {
    std::uint64_t number;
    std::uint16_t id;
  };

  /// By id.
  std::vector<Count> counts_{1};
  /// Oldest first.
  std::vector<Wave> live_{{0, 0}};
  std::vector<std::uint16_t> free_ids_;
  std::int64_t from_store_ = 0;
};

}  // namespace kw::detail
