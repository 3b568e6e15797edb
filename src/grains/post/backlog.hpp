#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "grains/post/ledger.hpp"
#include "grains/post/parcel.hpp"

namespace kw::detail {

class Population;

/// Bounds a round's buffers when messages, states or outboxes are large.
inline constexpr std::int64_t max_round_bytes = std::int64_t{128} << 20U;

/// What one round may still take.
struct Allowance {
  std::int64_t letters = 0;
  /// Of the buffers that the turns need.
  std::int64_t bytes = 0;

  [[nodiscard]] bool is_spent() const { return letters <= 0 || bytes <= 0; }
  [[nodiscard]] std::int64_t turns(std::int64_t bytes_for_each) const {
    return std::min(letters, bytes / bytes_for_each);
  }
  void spend(std::int64_t turns, std::int64_t bytes_for_each) {
    letters -= turns;
    bytes -= turns * bytes_for_each;
  }
};

/// All letters that wait for a round, in one line, which is what keeps each sender's order. For the silo's
/// thread.
class Backlog {
 public:
  using Populations = std::span<const std::unique_ptr<Population>>;

  Ledger ledger;

  void append(Parcel from_callers);
  /// A letter from a handler, a timer or the store. An empty key makes it a broadcast.
  void post(Population& target, std::size_t kind, std::uint16_t wave, Stamp sent, std::span<const Word> key,
            std::span<const Word> message, unsigned flags = 0);

  [[nodiscard]] bool is_empty() const { return parcels_.empty() && !fanout_; }

  /// Hands the first letters to their populations, at least one. They stay valid until the next call.
  void deal(Allowance allowance, Populations populations);

  /// Makes every letter one that a checkpoint stores.
  void begin_all();
  /// Visits, in order, the letters that their producers' marks account for, and those from the silo itself.
  /// What is left of a broadcast is one letter, with the first key that has not had it.
  void for_each_begun(const std::function<void(Letter)>& visit) const;

 private:
  /// A broadcast under way.
  struct Fanout {
    std::vector<Word> letter;
    std::size_t key_words;
    std::vector<Word> keys;
    std::size_t next = 0;

    /// Appends the letter for the key that begins at that word.
    void address(std::size_t key_at, std::vector<Word>& words) const;
  };

  void deal_from(Parcel& parcel, Allowance& allowance, Populations populations);
  void begin_fanout(Parcel& parcel, Population& target);
  void deal_fanout(Allowance& allowance, Population& target);
  void drop_front_if_spent();

  std::deque<Parcel> parcels_;
  std::optional<Fanout> fanout_;
  /// They hold the last round's letters.
  std::vector<std::vector<Word>> dealt_;
};

}  // namespace kw::detail
