#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include <kernway/runtime/module.hpp>

#include "grains/borrower.hpp"
#include "grains/directory.hpp"
#include "grains/population.hpp"
#include "grains/ring/mailbox.hpp"

namespace kw::detail {

/// The host's side of a ring's loop: the letters that it has been handed, and the states as the turns so far
/// left them. A turn counts once its result is collected here. So a loop can be dropped at any moment, and
/// the letters in hand run elsewhere. One thread at a time uses it.
class LentGrains {
 public:
  LentGrains(const Population& population, const Directory& keys, Kernel kernel, const RingShape& shape);

  /// Oldest first.
  std::deque<RingLetter> in_hand;
  LentTurns finished;
  std::uint64_t turns = 0;

  void lend(std::span<const std::byte> states, Stamp stamp);
  void copy_states(std::span<std::byte> states) const;

  /// Empties the mailbox, and returns the table for a kernel that starts on it. Nothing is in hand.
  [[nodiscard]] std::vector<Word> connect(std::span<Word> mailbox);
  void disconnect() { mailbox_.reset(); }
  [[nodiscard]] bool is_connected() const { return mailbox_.has_value(); }

  void hand(RingLetter&& letter);
  /// Ends the turns whose results have arrived, and returns whether there was one.
  bool collect();

 private:
  [[nodiscard]] std::size_t place_of_state(std::size_t grain) const {
    return ring_cursor_words + grain * shape_.row_words() + shape_.key_words;
  }
  void finish(const RingLetter& letter, std::span<const Word> actions);

  const Population& population_;
  const Kernel kernel_;
  const RingShape shape_;
  const std::size_t grains_;
  /// As the kernel's, with the streams' cursors at 0.
  std::vector<Word> table_;
  std::optional<RingMailbox> mailbox_;
};

}  // namespace kw::detail
