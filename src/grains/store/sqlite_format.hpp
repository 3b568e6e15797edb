// The tables of a store in SQLite. docs/grain-store.md describes them. Numbers without a sign are stored as
// the signed ones with the same bits.
#pragma once

#include <cstdint>
#include <string>

#include "grains/store/sqlite_connection.hpp"
#include "grains/store/store.hpp"

namespace kw::detail::sqlite {

/// Whether the database holds a store, rather than nothing. Throws kw::StoreError if it holds anything else,
/// or a store of another format. It writes nothing.
bool holds_store(Connection& connection);

/// With epoch 0, which nobody owns.
void create_store(Connection& connection);

/// Drops the table, if there is one, and makes it anew.
void create_grain_table(Connection& connection, TypeNumber type, const KeyType& key);
std::string grain_table_of(TypeNumber type);

std::int64_t read_epoch(Connection& connection);

/// A number is an INTEGER. Text is a BLOB without the padding, so it does not depend on the key's capacity.
void bind_key(Statement& statement, int place, const KeyType& type, const Word* key);
void read_key(const Statement& statement, int column, const KeyType& type, Word* key);

struct KeyPlace {
  /// A copy of the key's first word, which for a number is all of it.
  std::int64_t first_word;
  std::size_t place;
};

/// In the table's order, so that each page is visited once.
std::vector<KeyPlace> sorted_places(const KeyType& type, std::span<const Word> keys);

}  // namespace kw::detail::sqlite
