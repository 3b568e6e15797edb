// Where a silo keeps what must outlast it, and the grains that it has evicted. Keys are Schema::key.words
// words, states are Schema::state.size bytes, and messages are Schema::message_words(kind) words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <kernway/grains/migration.hpp>
#include <kernway/grains/options.hpp>

#include "grains/schema.hpp"
#include "grains/store/journal_records.hpp"

namespace kw::detail {

/// What a store calls a grain type.
using TypeNumber = std::int64_t;

/// A message that a grain or a caller has sent and that has not run.
struct StoredMessage {
  /// Empty for a broadcast that has not begun.
  std::vector<Word> key;
  std::uint32_t kind = 0;
  Stamp sent;
  std::vector<Word> message;
  /// It is the rest of a broadcast, and also goes to each grain whose key is greater, word by word.
  bool goes_onward = false;
};

struct StoredTimer {
  std::vector<Word> key;
  std::uint32_t kind = 0;
  /// In a checkpoint, empty means that the timer has fired or was cancelled.
  std::optional<Stamp::Time> due;
  std::vector<Word> message;
};

/// A part of a grain that is too large for its state, such as a resident grain's buffer.
struct StoredAttachment {
  std::vector<Word> key;
  std::uint32_t number = 0;
  std::vector<std::byte> bytes;
};

struct TypeContents {
  TypeNumber type = 0;
  std::uint64_t grain_count = 0;
  /// In the order in which they must run.
  std::vector<StoredMessage> messages;
  std::vector<StoredTimer> timers;
  /// Of its journal, by channel and number.
  JournalChunks chunks;
  /// The last number that each channel has dropped, if it has dropped any.
  std::map<Channel, std::uint64_t> trimmed;
};

/// What has happened to one grain type since the last checkpoint.
struct TypeChanges {
  TypeNumber type = 0;
  /// Each key once, in any order.
  std::vector<Word> keys;
  std::vector<std::byte> states;
  std::vector<StoredAttachment> attachments;
  /// Each key and kind once.
  std::vector<StoredTimer> timers;
  /// All that wait now. They replace those of the last checkpoint.
  std::vector<StoredMessage> messages;
  /// The journal's new ones.
  JournalChunks chunks;
  /// Chunks of earlier checkpoints go, up to the one that ends at this number.
  std::map<Channel, std::uint64_t> trimmed;
};

/// Types and producers that it does not mention stay as they are.
struct Checkpoint {
  Stamp clock;
  /// The number of each one's last message that the states, or the waiting messages, account for.
  std::map<std::string, std::uint64_t> producers;
  std::vector<TypeChanges> types;
};

/// It is owned from when it is opened, under an epoch that is greater than all before. Every call may throw
/// kw::StoreError, and has then changed nothing. Any thread may make any call, also during a commit; reads
/// see whole checkpoints.
class Store {
 public:
  using Visitor = std::function<void(const Word* key, std::span<const std::byte> state)>;

  virtual ~Store() = default;

  /// Of the last checkpoint before it was opened.
  [[nodiscard]] virtual Stamp clock() = 0;
  /// 0 for one that no checkpoint has named.
  [[nodiscard]] virtual std::uint64_t last_number_of(const std::string& producer) = 0;

  /// Records a new type. Of a known one, converts what is stored to the schema, all of it or none, or throws
  /// kw::LayoutError, which names the type and the first difference. A message is known by its type's name,
  /// so kinds may change places, and one of which nothing is stored may change freely.
  virtual TypeContents attach(const Schema& schema, std::span<const Migration> migrations) = 0;

  /// Calls `found` with the place among `keys` of each grain that is stored, in any order.
  virtual void load(
      TypeNumber type, std::span<const Word> keys,
      const std::function<void(std::size_t place, std::span<const std::byte> state)>& found) = 0;
  /// Ordered by number.
  virtual std::vector<StoredAttachment> load_attachments(TypeNumber type, std::span<const Word> key) = 0;
  virtual void scan(TypeNumber type, const Visitor& visit) = 0;

  /// All of it is durable on return. Throws kw::OwnershipError if the store has a later epoch. Committing the
  /// same checkpoint again is harmless.
  virtual void commit(const Checkpoint& checkpoint) = 0;
};

std::unique_ptr<Store> open_sqlite_store(const StoreOptions& options);

/// For the evicted grains of a silo that has no store: an unnamed temporary file, which is not synced. It
/// costs next to nothing until it holds grains.
std::unique_ptr<Store> open_temporary_store();

}  // namespace kw::detail
