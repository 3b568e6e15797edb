#include "cluster/postgres/types.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "grains/store/attachment_pieces.hpp"

namespace kw::cluster::postgres {
namespace {

using detail::Schema;
using detail::StoredMessage;
using detail::StoredTimer;
using detail::TypeInStore;
using detail::TypeNumber;

/// Waiting messages are stored as a journal's records, with this bit in the kind.
constexpr std::uint32_t goes_onward_bit = 1U << 30U;
constexpr std::size_t message_words_per_row = 1 << 17;

Blob bytes_of(std::span<const Word> words) { return std::as_bytes(words); }

/// So that it does not depend on the key's capacity.
Blob without_padding(std::span<const Word> key) {
  Blob bytes = bytes_of(key);
  while (!bytes.empty() && bytes.back() == std::byte{}) bytes = bytes.first(bytes.size() - 1);
  return bytes;
}

/// The timers of one kind, each as the microsecond that it is due and its message.
class TimerValues {
 public:
  void add(const StoredTimer& timer) {
    timers_.push_back(&timer);
    if (!timer.due) return;
    words_.push_back(static_cast<Word>(timer.due->time_since_epoch().count()));
    words_.insert(words_.end(), timer.message.begin(), timer.message.end());
  }

  [[nodiscard]] std::vector<PageEntry> entries() const {
    std::vector<PageEntry> entries;
    Blob values = bytes_of(words_);
    for (const StoredTimer* timer : timers_) {
      entries.push_back({timer->key[0], timer->key.data(), timer->due ? values.data() : nullptr});
      if (timer->due) values = values.subspan((1 + timer->message.size()) * sizeof(Word));
    }
    return entries;
  }

 private:
  std::vector<const StoredTimer*> timers_;
  std::vector<Word> words_;
};

std::map<std::uint32_t, TimerValues> timers_by_kind(std::span<const StoredTimer> timers,
                                                    const Schema& schema) {
  std::map<std::uint32_t, TimerValues> by_kind;
  for (const StoredTimer& timer : timers) {
    if (timer.kind < schema.messages.size()) by_kind[timer.kind].add(timer);
  }
  return by_kind;
}

class PostgresTypes final : public detail::TypeTables {
 public:
  PostgresTypes(Connection& connection, std::uint64_t shard_id)
      : connection_(connection), shard_id_(shard_id) {}

 private:
  [[nodiscard]] Pages timers_of(TypeInStore type, std::size_t kind) const {
    return {connection_, type.number, type.schema, 1 + kind,
            (1 + type.schema.message_words(kind)) * sizeof(Word)};
  }

  [[nodiscard]] const std::string& name() const override { return connection_.name(); }

  std::optional<detail::TypeRow> find_type(const std::string& name) override {
    const Rows row = connection_.query(
        "SELECT number, grain_count, layout FROM kernway.types WHERE shard = $1 AND name = $2",
        {shard_id_, blob_of(name)});
    if (row.size() == 0) return {};
    return detail::TypeRow{static_cast<TypeNumber>(row.number(0, 0)),
                           static_cast<std::int64_t>(row.number(0, 1)), row.text(0, 2)};
  }

  TypeNumber add_type(const Schema& schema, const std::string& layout) override {
    const Rows row = connection_.query(
        "INSERT INTO kernway.types (shard, name, grain_count, layout) VALUES ($1, $2, 0, $3) RETURNING "
        "number",
        {shard_id_, blob_of(schema.name), blob_of(layout)});
    return static_cast<TypeNumber>(row.number(0, 0));
  }

  void set_layout(TypeNumber type, const std::string& layout) override {
    connection_.send("UPDATE kernway.types SET layout = $2 WHERE number = $1", {type, blob_of(layout)});
  }

  void add_to_count(TypeNumber type, std::int64_t added) override {
    connection_.send("UPDATE kernway.types SET grain_count = grain_count + $2 WHERE number = $1",
                     {type, added});
  }

  bool has_states(TypeInStore type) override { return !states_of(connection_, type).is_empty(); }

  std::optional<std::size_t> longest_key(TypeInStore type) override {
    const Rows row = connection_.query(
        "SELECT count(*), max(length(key)) FROM kernway.attachments WHERE type = $1", {type.number});
    std::optional<std::size_t> longest;
    if (row.number(0, 0) > 0) longest = row.number(0, 1);
    states_of(connection_, type).scan([&](const Word* key, Blob) {
      longest = std::max(longest.value_or(0), without_padding({key, type.schema.key.words}).size());
    });
    return longest;
  }

  void read_contents(const Schema& schema, detail::TypeContents& contents) override {
    contents.messages = read_messages({contents.type, schema});
    contents.timers = read_timers({contents.type, schema});
    const Rows channels =
        connection_.query("SELECT channel, trimmed FROM kernway.channels WHERE type = $1", {contents.type});
    for (int row = 0; row < channels.size(); ++row)
      contents.trimmed[static_cast<detail::Channel>(channels.number(row, 0))] = channels.number(row, 1);
    const Rows chunks = connection_.query(
        "SELECT channel, first, count, stamp, records FROM kernway.chunks WHERE type = $1 ORDER BY 1, 2",
        {contents.type});
    for (int row = 0; row < chunks.size(); ++row) {
      contents.chunks.push_back(std::make_shared<const detail::JournalChunk>(detail::JournalChunk{
          static_cast<detail::Channel>(chunks.number(row, 0)), chunks.number(row, 1), chunks.number(row, 2),
          Stamp{chunks.number(row, 3)}, detail::whole_words_of(chunks.blob(row, 4))}));
    }
  }

  std::vector<StoredMessage> read_messages(TypeInStore type) {
    std::vector<StoredMessage> all;
    const Rows rows = connection_.query(
        "SELECT place, records FROM kernway.messages WHERE type = $1 ORDER BY place", {type.number});
    for (int row = 0; row < rows.size(); ++row) {
      const std::vector words = detail::whole_words_of(rows.blob(row, 1));
      bool all_fit = rows.number(row, 0) == all.size() && !words.empty();
      const bool is_whole =
          detail::for_each_record(words, type.schema.key.words, [&](const detail::JournalRecord& record) {
            const std::uint32_t kind = record.kind & ~goes_onward_bit;
            all_fit &=
                kind < type.schema.messages.size() && record.value.size() == type.schema.message_words(kind);
            all.push_back({{record.key.begin(), record.key.end()},
                           kind,
                           record.stamp,
                           {record.value.begin(), record.value.end()},
                           kind != record.kind});
          });
      if (is_whole && all_fit) continue;
      connection_.fail_as_damaged(
          fmt::format("the waiting messages of the grain type {:?} cannot be read", type.schema.name));
    }
    return all;
  }

  std::vector<StoredTimer> read_timers(TypeInStore type) {
    std::vector<StoredTimer> all;
    for (std::uint32_t kind = 0; kind < type.schema.messages.size(); ++kind) {
      timers_of(type, kind).scan([&](const Word* key, Blob value) {
        const std::chrono::microseconds due(detail::value_from<std::int64_t>(value.first(sizeof(Word))));
        all.push_back({{key, key + type.schema.key.words},
                       kind,
                       Stamp::Time(due),
                       detail::whole_words_of(value.subspan(sizeof(Word)))});
      });
    }
    return all;
  }

  std::int64_t write_states(TypeInStore type, std::span<const Word> keys, Blob states) override {
    return states_of(connection_, type).write(entries_of(type.schema, keys, states));
  }

  void convert_states(TypeInStore type, const Schema& today, detail::Conversion conversion) override {
    if (!conversion.is_needed() && type.schema.key.words == today.key.words) return;
    states_of(connection_, type).convert(states_of(connection_, {type.number, today}), std::move(conversion));
  }

  void change_attachments(TypeInStore type, std::span<const detail::StoredAttachment> attachments) override {
    for (const detail::StoredAttachment& each : attachments) {
      const Blob key = without_padding(each.key);
      connection_.send("DELETE FROM kernway.attachments WHERE type = $1 AND key = $2 AND number = $3",
                       {type.number, key, each.number});
      detail::for_each_piece(each.bytes, [&](std::size_t start, Blob piece) {
        connection_.send("INSERT INTO kernway.attachments VALUES ($1, $2, $3, $4, $5)",
                         {type.number, key, each.number, start, piece});
      });
    }
  }

  void change_timers(TypeInStore type, std::span<const StoredTimer> timers) override {
    for (const auto& [kind, values] : timers_by_kind(timers, type.schema))
      timers_of(type, kind).write(values.entries());
  }

  void replace_timers(TypeInStore type, const Schema& today, std::span<const StoredTimer> timers) override {
    for (std::size_t kind = 0; kind < type.schema.messages.size(); ++kind) timers_of(type, kind).clear();
    for (const auto& [kind, values] : timers_by_kind(timers, today))
      timers_of({type.number, today}, kind).fill(values.entries());
  }

  void replace_messages(TypeInStore type, std::span<const StoredMessage> messages) override {
    connection_.send("DELETE FROM kernway.messages WHERE type = $1", {type.number});
    std::vector<Word> words;
    for (std::size_t next = 0; next < messages.size(); words.clear()) {
      const std::size_t place = next;
      for (; next < messages.size() && words.size() < message_words_per_row; ++next) {
        const StoredMessage& each = messages[next];
        detail::JournalRecord{each.kind | (each.goes_onward ? goes_onward_bit : 0), each.sent, each.key,
                              each.message}
            .append_to(words);
      }
      connection_.send("INSERT INTO kernway.messages VALUES ($1, $2, $3)",
                       {type.number, place, bytes_of(words)});
    }
  }

  void write_chunks(TypeNumber type, const detail::JournalChunks& chunks) override {
    for (const auto& chunk : chunks) {
      connection_.send(
          "INSERT INTO kernway.chunks VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (type, channel, first) "
          "DO UPDATE SET count = $4, stamp = $5, records = $6",
          {type, chunk->channel, chunk->first, chunk->count, chunk->stamp.bits, bytes_of(chunk->words)});
    }
  }

  void trim_journal(TypeNumber type, const std::map<detail::Channel, std::uint64_t>& trimmed) override {
    for (const auto& [channel, through] : trimmed) {
      for (const char* sql : {"INSERT INTO kernway.channels VALUES ($1, $2, $3) ON CONFLICT (type, channel) "
                              "DO UPDATE SET trimmed = $3",
                              "DELETE FROM kernway.chunks WHERE type = $1 AND channel = $2 AND first <= $3"})
        connection_.send(sql, {type, channel, through});
    }
  }

  Connection& connection_;
  std::uint64_t shard_id_;
};

}  // namespace

std::unique_ptr<detail::TypeTables> type_tables_of(Connection& connection, std::uint64_t shard_id) {
  return std::make_unique<PostgresTypes>(connection, shard_id);
}

Pages states_of(Connection& connection, TypeInStore type) {
  return {connection, type.number, type.schema, 0, type.schema.state.size};
}

std::vector<PageEntry> entries_of(const Schema& schema, std::span<const Word> keys, Blob states) {
  std::vector<PageEntry> entries(keys.size() / schema.key.words);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Word* key = &keys[i * schema.key.words];
    entries[i] = {*key, key, states.empty() ? nullptr : &states[i * schema.state.size]};
  }
  return entries;
}

std::vector<detail::StoredAttachment> attachments_of(Connection& connection, TypeInStore type,
                                                     std::span<const Word> key) {
  const Rows pieces = connection.query(
      "SELECT number, start, bytes FROM kernway.attachments WHERE type = $1 AND key = $2 ORDER BY number, "
      "start",
      {type.number, without_padding(key)});
  detail::AttachmentJoiner joiner(key);
  for (int row = 0; row < pieces.size(); ++row)
    joiner.add(pieces.number(row, 0), pieces.number(row, 1), pieces.blob(row, 2));
  return joiner.finish(connection.name(), type.schema);
}

}  // namespace kw::cluster::postgres
