#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kernway/grains/grains.hpp>

#include "grains/borrower.hpp"
#include "grains/journal.hpp"
#include "grains/post/backlog.hpp"
#include "grains/post/inbox.hpp"
#include "grains/subscribers.hpp"
#include "grains/timers.hpp"

namespace kw::detail {

class Engine;

/// All grains of one type. A derived class keeps the active ones, and takes their turns. Unless a comment
/// says otherwise, only the silo's thread uses it.
class Population {
 public:
  struct Counts {
    /// Letters that came from the silo itself.
    std::int64_t posted = 0;
    std::uint64_t turns = 0;
    std::uint64_t failed = 0;
    std::uint64_t sent = 0;
    std::uint64_t events = 0;
    std::uint64_t activations = 0;
    std::uint64_t evictions = 0;
    /// Grains that only the store has.
    std::uint64_t evicted = 0;
    std::uint64_t states_stored = 0;
  };
  /// What a derived class adds to the statistics.
  struct Occupancy {
    std::uint64_t active = 0;
    std::uint64_t state_bytes = 0;
    std::uint64_t overhead_bytes = 0;
    std::uint64_t batches = 0;
    std::uint64_t retries = 0;
    std::uint64_t shard_moves = 0;
    /// A device's id, and a count of shards that are there. It may be named again.
    std::vector<std::pair<const std::string*, std::uint64_t>> devices;
  };

  /// Throws kw::Error if an option is out of range.
  Population(Engine& engine, Schema schema, GrainOptions options, std::int64_t bytes_for_turn);
  virtual ~Population() = default;

  // Any thread may use these.

  Engine& engine;
  const Schema schema;
  const GrainOptions options;
  /// What handlers call it.
  const std::uint64_t id;
  /// Of the buffers that one message needs in a round.
  const std::int64_t bytes_for_turn;
  Admissions admissions;
  Subscribers subscribers;
  Journal journal;

  [[nodiscard]] LetterHeader header_for(std::size_t kind, unsigned flags) const;
  [[nodiscard]] GrainStatistics statistics() const;
  /// On the thread that commits, before each attempt: adds what was too slow for capture(). Throws
  /// kw::StoreError.
  virtual void complete_capture(TypeChanges& /*changes*/) {}
  /// Those that serve one of the mailing's grains, or all if it is null.
  [[nodiscard]] virtual Borrowers borrowers(const Mailing* /*mailing*/) const { return {}; }

  Counts counts;
  Timers timers;

  /// Takes its place in the silo, and what the store has of its type.
  void attach(std::uint16_t index);
  /// Of the active and the evicted grains. With a store they rise, word by word, and none is below `first`.
  [[nodiscard]] std::vector<Word> keys_from(const Word* first);
  /// Since the last call. The letters in it are those that the population has kept.
  TypeChanges capture();
  void note_durable(const TypeChanges& changes);
  [[nodiscard]] StoredMessage stored_form_of(Letter letter) const;
  /// Makes statistics() up to date.
  void publish();

  // A round: resume, take for the new letters, start, and finish. A letter that is kept for a later round
  // must be copied, and be in the ledger meanwhile.

  /// Whether a round would get on with the letters that it has kept.
  [[nodiscard]] virtual bool has_work() const = 0;
  virtual void resume(Allowance& allowance) = 0;
  virtual void take(Letter letter) = 0;
  virtual void take_alike(const LikeLetters& letters) {
    for_each_letter(letters.words, [&](Letter letter) { take(letter); });
  }
  virtual void start_round() = 0;
  virtual void finish_round() = 0;

  // Between rounds.

  /// Takes in the turns that ended outside of rounds.
  virtual void poll() {}
  virtual void brief_borrowers(bool /*holds_back*/) {}
  /// Also takes back the states, so that no grain changes until the next poll.
  virtual void gather_states() {}
  /// A checkpoint is due. Returns false to have it wait a little, and wakes the silo when that has changed.
  virtual bool prepare_capture() { return true; }
  /// Why some of its letters cannot run, while rounds go on. Null if nothing is wrong.
  [[nodiscard]] virtual std::exception_ptr obstacle() const { return nullptr; }
  /// Evicts, and moves shards.
  virtual void tend() = 0;
  /// When tend() should next be called.
  [[nodiscard]] virtual Stamp::Time next_due() const = 0;
  /// For good: it gives up its grains and devices. It throws nothing.
  virtual void release() = 0;

  /// Calls `visit` for each grain that only the store has. Throws kw::StoreError.
  void scan_evicted(const Store::Visitor& visit);

 protected:
  [[nodiscard]] TypeNumber stored_type() const { return stored_type_; }

  [[nodiscard]] virtual bool is_active(const Word* key) const = 0;
  virtual void append_active_keys(std::vector<Word>& keys) const = 0;
  /// Adds the grains that have changed since the last call, and the letters that it has kept.
  virtual void capture_grains(TypeChanges& changes) = 0;
  /// The last capture is in the store.
  virtual void note_grains_durable() = 0;
  /// It starts empty.
  virtual void measure(Occupancy& occupancy) const = 0;

 private:
  std::uint16_t index_ = 0;
  TypeNumber stored_type_ = 0;

  mutable std::mutex publishing_;
  Counts published_counts_;
  std::uint64_t published_timers_ = 0;
  Occupancy published_occupancy_;
};

}  // namespace kw::detail
