#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "grains/directory.hpp"
#include "grains/shards/shard_states.hpp"
#include "grains/store/store.hpp"

namespace kw::detail {

class KernelPopulation;

/// The active grains of one type whose keys hash alike. It makes a batch of their letters in each round.
///
/// A type counts the slices of all its batches, and a grain's mark in the directory is the count at its last.
/// That one word tells whether the grain is in this batch and where, whether it has changed since a
/// checkpoint, and how long ago it was used.
class Shard {
 public:
  explicit Shard(KernelPopulation& population);

  Directory directory;
  ShardStates states;
  std::uint64_t batches = 0;

  /// The rest are the letter's parts, which a caller with many letters knows without looking.
  [[gnu::always_inline]] void take(Letter letter, LetterHeader header, std::span<const Word> key,
                                   std::span<const Word> message) {
    const std::size_t place = arrived_++;
    if (place == room_) make_room();
    const bool asks = header.has(LetterHeader::asks);
    Word* words = &batch_.envelopes[place * kernel_.envelope_words];
    arrivals_[place] = {letter, key[0], directory.tag_of(key)};
    write_envelope_header({letter.sent().bits, no_envelope, header.kind, static_cast<std::uint16_t>(asks)},
                          words);
    copy_words(message.data(), message.size(), words + envelope_header_words);
    if (asks) asks_.push_back(place);
  }
  /// Puts the grain into the next batch even without a letter. A state that is not null replaces its own.
  /// Both must stay until then.
  void touch(const Word* key, const std::byte* state) { touches_.push_back({key, state}); }

  /// Grains that had more letters than turns, and keep the rest for later rounds.
  [[nodiscard]] std::size_t mailbox_count() const { return mailboxes_.size(); }
  /// Each takes up to `turns` into the next batch. Returns how many all take.
  std::int64_t resume(std::int64_t turns);
  template <class Visit>
  void for_each_mailbox_key(const Visit& visit) const {
    for (const auto& [slot, mailbox] : mailboxes_) visit(directory.key(slot));
  }

  void start();
  void finish();

  /// Adds the grains that have changed since the last capture, and the letters in mailboxes.
  void capture(TypeChanges& changes);
  void append_grains(std::span<const std::uint32_t> slots, TypeChanges& changes);
  /// The slots whose marks are below the bound, and that have no letters waiting. They rise.
  [[nodiscard]] std::vector<std::uint32_t> used_before(Word bound) const;
  /// None has changed since the last capture.
  void forget(std::span<const std::uint32_t> slots);
  void clear();

 private:
  /// A letter that has an envelope of the same place in the batch.
  struct Arrival {
    static constexpr std::uint32_t is_kept = 0;

    Letter letter{nullptr};
    /// A key of one word need not be fetched from the letter again.
    Word first_key_word = 0;
    /// Or `is_kept`, once it has gone to a mailbox instead.
    std::uint32_t tag = 0;
    std::uint32_t guessed_slot = 0;
  };
  struct Touch {
    const Word* key;
    const std::byte* state;
  };
  /// The end of a slice.
  struct Tail {
    std::uint32_t envelope = no_envelope;
    std::uint32_t turns = 0;
  };
  struct Mailbox {
    std::vector<Word> words;
    std::size_t next = 0;
  };

  void make_room();
  void group();
  void group_arrivals(std::size_t first, std::size_t end);
  std::uint32_t slice_of(Directory::Found grain, const Word* key, std::uint32_t first_envelope);
  void keep(std::uint32_t slot, Arrival& arrival);
  void bring_in(std::size_t slice, std::span<const std::byte> state);
  void load_evicted();
  void carry_out(std::span<const Word> outbox);
  void note_size();

  KernelPopulation& population_;
  const TurnKernel& kernel_;
  const std::uint32_t max_turns_;
  const bool tracks_changes_;

  /// The first `arrived_` are in use, and the first `resumed_` of those come from mailboxes.
  std::vector<Arrival> arrivals_;
  std::size_t room_ = 0;
  std::size_t arrived_ = 0;
  std::size_t resumed_ = 0;
  std::size_t kept_ = 0;
  std::vector<Touch> touches_;
  std::unordered_map<std::uint32_t, Mailbox> mailboxes_;
  std::vector<Word> resumed_words_;

  Batch batch_;
  /// The mark of the batch's first slice.
  Word first_mark_ = 0;
  std::uint32_t slice_count_ = 0;
  std::vector<Tail> tails_;
  /// Places among the arrivals.
  std::vector<std::size_t> asks_;
  std::vector<std::uint32_t> added_slices_;
  std::vector<Word> outbox_;

  std::vector<std::uint32_t> changed_;
};

}  // namespace kw::detail
