#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "grains/store/store.hpp"

namespace kw::detail {

/// One grain type's messages for other shards, and its events. Others can read a record only once it is
/// durable, since a crash could otherwise undo the turn that made it.
class Journal {
 public:
  /// So that one fits a batch on the wire.
  static constexpr std::size_t max_chunk_words = 32768;
  /// Past this, events are dropped however young they are.
  static constexpr std::size_t max_event_bytes = std::size_t{256} << 20U;

  // For the silo's thread.

  void restore(const TypeContents& contents);
  void append(Channel channel, const JournalRecord& record);
  /// Also drops the events from before `oldest_event`.
  void capture(TypeChanges& changes, Stamp::Time oldest_event);
  void note_durable(const TypeChanges& changes);
  [[nodiscard]] bool has_uncaptured() const { return has_uncaptured_; }
  /// Those that no commit has yet.
  [[nodiscard]] std::int64_t events_waiting() const { return events_waiting_; }

  // Any thread may use these.

  /// The chunks that end after that number, until they have `most_words`.
  [[nodiscard]] JournalChunks read(Channel channel, std::uint64_t after, std::size_t most_words) const;
  /// The number of the last durable record, for each channel that has had any.
  [[nodiscard]] std::map<Channel, std::uint64_t> ends() const;
  [[nodiscard]] std::uint64_t end(Channel channel) const;
  /// All records up to this one are gone.
  [[nodiscard]] std::uint64_t trimmed(Channel channel) const;
  /// Drops the chunks that end at or before that number. Returns whether there were any.
  bool trim(Channel channel, std::uint64_t through);

  /// Whether the store still has chunks that have been dropped.
  [[nodiscard]] bool has_trimmed() const { return has_trimmed_; }
  /// Those that their shards do not have yet.
  [[nodiscard]] std::int64_t messages_waiting() const { return messages_waiting_; }

 private:
  struct Open {
    std::uint64_t last = 0;
    std::vector<JournalChunk> chunks;
  };
  struct Kept {
    std::uint64_t trimmed = 0;
    std::uint64_t trimmed_in_store = 0;
    std::size_t bytes = 0;
    std::deque<std::shared_ptr<const JournalChunk>> chunks;

    [[nodiscard]] std::uint64_t end() const { return chunks.empty() ? trimmed : chunks.back()->last(); }
  };

  void keep(const JournalChunks& chunks);
  void drop_first(Kept& kept);

  /// What no checkpoint has captured.
  std::map<Channel, Open> open_;
  bool has_uncaptured_ = false;
  std::int64_t events_waiting_ = 0;
  std::atomic<std::int64_t> messages_waiting_ = 0;
  std::atomic<bool> has_trimmed_ = false;

  mutable std::mutex mutex_;
  std::map<Channel, Kept> kept_;
};

}  // namespace kw::detail
