#include "grains/store/sqlite_belongings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "grains/store/attachment_pieces.hpp"
#include "grains/store/sqlite_format.hpp"

namespace kw::detail::sqlite {
namespace {

/// From the columns key, kind and message.
template <class Waiting>
Waiting read_waiting(const Statement& row, const Schema& schema) {
  Waiting waiting;
  if (!row.is_null(0)) {
    waiting.key.resize(schema.key.words);
    read_key(row, 0, schema.key, waiting.key.data());
  }
  const auto kind = static_cast<std::uint64_t>(row.integer(1));
  const Blob bytes = row.blob(2);
  if (kind >= schema.messages.size() || bytes.size() % sizeof(Word) != 0 ||
      bytes.size() < schema.messages[kind].size ||
      bytes.size() / sizeof(Word) != schema.message_words(kind)) {
    row.connection().fail_as_damaged(
        fmt::format("a message for the grain type {:?} has kind {} and {} bytes, which "
                    "fits none of its messages",
                    schema.name, kind, bytes.size()));
  }
  waiting.kind = static_cast<std::uint32_t>(kind);
  waiting.message.resize(schema.message_words(kind));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(waiting.message)).begin());
  return waiting;
}

/// To the first three parameters.
void bind_address(Statement& statement, const Belongings& of, std::span<const Word> key,
                  std::int64_t number) {
  statement.with(of.type, nullptr, number);
  if (!key.empty()) bind_key(statement, 1, of.schema.key, key.data());
}

}  // namespace

std::vector<StoredMessage> Belongings::messages() const {
  std::vector<StoredMessage> all;
  Statement select(
      connection, "SELECT key, kind, message, sent, goes_onward FROM messages WHERE type = ? ORDER BY place");
  for (select.with(type); select.next_row();) {
    all.push_back(read_waiting<StoredMessage>(select, schema));
    all.back().sent.bits = static_cast<std::uint64_t>(select.integer(3));
    all.back().goes_onward = select.integer(4) != 0;
  }
  return all;
}

void Belongings::replace_messages(std::span<const StoredMessage> messages) const {
  Statement(connection, "DELETE FROM messages WHERE type = ?").with(type).run();
  Statement insert(
      connection,
      "INSERT INTO messages (type, key, kind, message, sent, place, goes_onward) VALUES (?,?,?,?,?,?,?)");
  std::int64_t place = 0;
  for (const StoredMessage& each : messages) {
    bind_address(insert, *this, each.key, each.kind);
    insert.bind(3, std::as_bytes(std::span(each.message)));
    insert.bind(4, static_cast<std::int64_t>(each.sent.bits));
    insert.bind(5, place++);
    insert.bind(6, std::int64_t{each.goes_onward ? 1 : 0});
    insert.run();
  }
}

std::vector<StoredTimer> Belongings::timers() const {
  std::vector<StoredTimer> all;
  Statement select(connection, "SELECT key, kind, message, due FROM timers WHERE type = ?");
  for (select.with(type); select.next_row();) {
    all.push_back(read_waiting<StoredTimer>(select, schema));
    all.back().due = Stamp::Time(std::chrono::microseconds(select.integer(3)));
  }
  return all;
}

void Belongings::change_timers(std::span<const StoredTimer> timers) const {
  Statement set(connection,
                "INSERT OR REPLACE INTO timers (type, key, kind, message, due) VALUES (?,?,?,?,?)");
  Statement cancel(connection, "DELETE FROM timers WHERE type = ? AND key = ? AND kind = ?");
  std::vector<Word> keys;
  for (const StoredTimer& each : timers) keys.insert(keys.end(), each.key.begin(), each.key.end());
  for (const KeyPlace& key : sorted_places(schema.key, keys)) {
    const StoredTimer& each = timers[key.place];
    Statement& statement = each.due ? set : cancel;
    bind_address(statement, *this, each.key, each.kind);
    if (each.due) {
      set.bind(3, std::as_bytes(std::span(each.message)));
      set.bind(4, std::int64_t{each.due->time_since_epoch().count()});
    }
    statement.run();
  }
}

void Belongings::replace_timers(std::span<const StoredTimer> timers) const {
  Statement(connection, "DELETE FROM timers WHERE type = ?").with(type).run();
  change_timers(timers);
}

std::vector<StoredAttachment> Belongings::attachments_of(std::span<const Word> key) const {
  Statement select(
      connection,
      "SELECT number, start, bytes FROM attachments WHERE type = ? AND key = ? ORDER BY number, start");
  bind_key(select.with(type), 1, schema.key, key.data());
  AttachmentJoiner joiner(key);
  while (select.next_row()) {
    joiner.add(static_cast<std::uint64_t>(select.integer(0)), static_cast<std::uint64_t>(select.integer(1)),
               select.blob(2));
  }
  return joiner.finish(connection.name(), schema);
}

void Belongings::change_attachments(std::span<const StoredAttachment> attachments) const {
  Statement remove(connection, "DELETE FROM attachments WHERE type = ? AND key = ? AND number = ?");
  Statement insert(connection,
                   "INSERT INTO attachments (type, key, number, start, bytes) VALUES (?,?,?,?,?)");
  for (const StoredAttachment& each : attachments) {
    bind_address(remove, *this, each.key, each.number);
    remove.run();
    bind_address(insert, *this, each.key, each.number);
    for_each_piece(each.bytes, [&](std::size_t start, Blob piece) {
      insert.bind(3, static_cast<std::int64_t>(start));
      insert.bind(4, piece);
      insert.run();
    });
  }
}

}  // namespace kw::detail::sqlite
