#include "grains/store/sqlite_format.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include <fmt/format.h>

namespace kw::detail::sqlite {
namespace {

constexpr std::int64_t application_id = 0x4b574753;  // "KWGS"
constexpr std::int64_t format_version = 1;

constexpr std::string_view fixed_tables = R"(
CREATE TABLE silo (epoch INTEGER, clock INTEGER);
INSERT INTO silo VALUES (0, 0);
CREATE TABLE producers (name BLOB PRIMARY KEY, number INTEGER) WITHOUT ROWID;
CREATE TABLE types (number INTEGER PRIMARY KEY, name BLOB UNIQUE, grain_count INTEGER, layout TEXT);
CREATE TABLE messages (type INTEGER, place INTEGER, key, kind INTEGER, sent INTEGER, message BLOB,
  goes_onward INTEGER, PRIMARY KEY (type, place)) WITHOUT ROWID;
CREATE TABLE timers (type INTEGER, key, kind INTEGER, due INTEGER, message BLOB,
  PRIMARY KEY (type, key, kind)) WITHOUT ROWID;
CREATE TABLE attachments (type INTEGER, key, number INTEGER, start INTEGER, bytes BLOB,
  UNIQUE (type, key, number, start));
CREATE TABLE chunks (type INTEGER, channel INTEGER, first INTEGER, count INTEGER, stamp INTEGER, records BLOB,
  UNIQUE (type, channel, first));
CREATE TABLE channels (type INTEGER, channel INTEGER, trimmed INTEGER, PRIMARY KEY (type, channel)) WITHOUT ROWID;
)";

std::int64_t integer_from(Connection& connection, const std::string& sql) {
  return Statement(connection, sql).only_row().integer(0);
}

}  // namespace

bool holds_store(Connection& connection) {
  const Transaction reading(connection, Transaction::Mode::read);
  const std::int64_t id = integer_from(connection, "PRAGMA application_id");
  const std::int64_t version = integer_from(connection, "PRAGMA user_version");
  if (id == 0 && version == 0 && integer_from(connection, "SELECT count(*) FROM sqlite_master") == 0)
    return false;
  if (id != application_id)
    connection.fail("it is an SQLite database of another program, not a store of grains");
  if (version > format_version) {
    connection.fail(
        fmt::format("it has format {}, and this Kernway reads up to format {}; use a newer Kernway", version,
                    format_version));
  }
  if (version < 1) connection.fail_as_damaged(fmt::format("it claims format {}", version));
  return true;
}

void create_store(Connection& connection) {
  connection.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                 format_version, fixed_tables));
}

std::string grain_table_of(TypeNumber type) { return fmt::format("grains_{}", type); }

void create_grain_table(Connection& connection, TypeNumber type, const KeyType& key) {
  // A constraint that could fail would make SQLite journal every statement of several rows.
  connection.execute(fmt::format("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} {1}", grain_table_of(type),
                                 key.kind == KeyType::Kind::text
                                     ? "(key BLOB PRIMARY KEY, state BLOB) WITHOUT ROWID"
                                     : "(key INTEGER PRIMARY KEY, state BLOB)"));
}

std::int64_t read_epoch(Connection& connection) {
  const std::int64_t epoch = integer_from(connection, "SELECT epoch FROM silo");
  if (epoch < 0 || epoch > std::numeric_limits<std::int64_t>::max() / 2)
    connection.fail_as_damaged(fmt::format("its epoch is {}", epoch));
  return epoch;
}

void bind_key(Statement& statement, int place, const KeyType& type, const Word* key) {
  if (type.kind != KeyType::Kind::text) return statement.bind(place, static_cast<std::int64_t>(*key));
  std::size_t words = type.words;
  while (words > 0 && key[words - 1] == 0) --words;
  Blob text = std::as_bytes(std::span(key, words));
  while (!text.empty() && text.back() == std::byte{}) text = text.first(text.size() - 1);
  statement.bind(place, text);
}

void read_key(const Statement& statement, int column, const KeyType& type, Word* key) {
  if (type.kind != KeyType::Kind::text) {
    *key = static_cast<Word>(statement.integer(column));
    return;
  }
  const Blob text = statement.blob(column);
  const std::span room = std::as_writable_bytes(std::span(key, type.words));
  if (text.size() > room.size()) {
    statement.connection().fail_as_damaged(
        fmt::format("a key has {} bytes, where {} are the most", text.size(), room.size()));
  }
  std::fill(std::ranges::copy(text, room.begin()).out, room.end(), std::byte{});
}

std::vector<KeyPlace> sorted_places(const KeyType& type, std::span<const Word> keys) {
  std::vector<KeyPlace> places(keys.size() / type.words);
  for (std::size_t i = 0; i < places.size(); ++i)
    places[i] = {static_cast<std::int64_t>(keys[i * type.words]), i};
  const auto sort_by = [&](auto is_before) {
    if (!std::is_sorted(places.begin(), places.end(), is_before))
      std::sort(places.begin(), places.end(), is_before);
  };
  if (type.kind == KeyType::Kind::text) {
    sort_by([&](const KeyPlace& one, const KeyPlace& other) {
      return std::memcmp(&keys[one.place * type.words], &keys[other.place * type.words],
                         type.words * sizeof(Word)) < 0;
    });
  } else {
    sort_by([](const KeyPlace& one, const KeyPlace& other) { return one.first_word < other.first_word; });
  }
  return places;
}

}  // namespace kw::detail::sqlite
