#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "grains/outage.hpp"
#include "grains/resident/holdings.hpp"
#include "grains/shards/tenancy.hpp"

namespace kw::detail {

/// The savepoints from before a grain's turn, which serve to undo it, and for a checkpoint in the middle of
/// it. There are none between turns, since they would keep every overwritten byte. Any thread may use it.
class Safeguard {
 public:
  /// Begins a turn. If the last one could not be undone, it does that first.
  std::shared_ptr<const Savepoints> hold(const Holdings& holdings);
  /// Throws while that takes a device and none works.
  void undo();
  /// The silo has taken in the turn's outcome.
  void drop();
  /// The buffers are gone.
  void abandon();
  /// As of the last turn that the silo has taken in.
  std::shared_ptr<const Savepoints> peek(const Holdings& holdings);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Savepoints> before_;
  bool needs_undoing_ = false;
};

/// One that is active, or has letters. Only the silo's thread changes it. While it `is_busy`, a worker reads
/// its key, state and holdings.
struct ResidentGrain {
  enum class Leaving : std::uint8_t { no, unless_used, for_room };

  ResidentGrain(std::vector<Word> key, Placement& placement)
      : key(std::move(key)), tenancy(placement, nullptr) {}

  const std::vector<Word> key;
  /// As of its last turn.
  std::vector<std::byte> state;
  Holdings holdings;
  Safeguard safeguard;
  Tenancy tenancy;
  /// Where the statistics have it.
  const Seat* counted_seat = nullptr;
  /// The first stays until its turn is over.
  std::deque<std::vector<Word>> letters;
  Outage outage;

  /// The store has it, though perhaps not as it is now.
  bool is_stored = false;
  bool is_active = false;
  bool needs_loading = false;
  bool is_busy = false;
  Leaving leaving = Leaving::no;

  /// Since the store, or a checkpoint, last took it.
  bool is_changed = false;
  Blocks changed_blocks;
  /// A checkpoint has taken it, and is not yet durable.
  bool is_captured = false;
  /// Its changes can be read without a device.
  bool is_home = true;

  /// These count from its activation.
  std::int64_t turns = 0;
  std::uint64_t bytes = 0;
  Stamp::Time idle_from;
  std::list<ResidentGrain*>::iterator place;
};

/// A grain as the store is to have it.
struct ResidentImage {
  /// For the silo's thread, or for the worker that has the grain.
  explicit ResidentImage(ResidentGrain& grain)
      : key(grain.key),
        holdings(grain.holdings),
        blocks(grain.changed_blocks),
        saved(blocks.empty() ? nullptr : grain.safeguard.peek(holdings)) {}

  /// Throws kw::StoreError if that takes a device and none works.
  void append_to(std::vector<StoredAttachment>& attachments) const;

  std::vector<Word> key;
  Holdings holdings;
  Blocks blocks;
  std::shared_ptr<const Savepoints> saved;
};

}  // namespace kw::detail
