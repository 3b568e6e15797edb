#include "grains/store/sqlite_states.hpp"

#include <vector>

#include <fmt/format.h>

#include "grains/store/sqlite_format.hpp"

namespace kw::detail::sqlite {
namespace {

/// A statement keeps its place in the tree from row to row, and starts from the root otherwise.
constexpr std::size_t rows_per_statement = 128;

void bind_key_at(Statement& statement, int parameter, const KeyType& type, std::span<const Word> keys,
                 const KeyPlace& key) {
  if (type.kind != KeyType::Kind::text) return statement.bind(parameter, key.first_word);
  bind_key(statement, parameter, type, &keys[key.place * type.words]);
}

/// Calls `work(places, rows)` for the part that fills whole statements, and for the rest with one row in
/// each.
template <class Work>
void in_wide_and_narrow_statements(std::span<const KeyPlace> places, Work work) {
  const std::size_t wide = places.size() - places.size() % rows_per_statement;
  if (wide > 0) work(places.first(wide), rows_per_statement);
  if (wide < places.size()) work(places.subspan(wide), std::size_t{1});
}

std::string values_of(std::size_t rows) {
  std::string values = "VALUES (?,?)";
  for (std::size_t i = 1; i < rows; ++i) values += ",(?,?)";
  return values;
}

Blob checked_state(const Statement& statement, int column, const Schema& schema, const Word* key) {
  const Blob state = statement.blob(column);
  if (state.size() == schema.state.size) return state;
  statement.connection().fail_as_damaged(
      fmt::format("the state of the grain {:?} of type {:?} has {} bytes, not {}", spell_key(schema.key, key),
                  schema.name, state.size(), schema.state.size));
}

}  // namespace

bool StateTable::is_empty() const {
  return !Statement(connection, "SELECT 1 FROM " + grain_table_of(type)).next_row();
}

void StateTable::load(std::span<const Word> keys, const std::function<void(std::size_t, Blob)>& found) const {
  in_wide_and_narrow_statements(sorted_places(schema.key, keys), [&](std::span<const KeyPlace> rest,
                                                                     std::size_t rows) {
    Statement select(connection, fmt::format("SELECT column1, state FROM ({}) CROSS JOIN {} ON key = column2",
                                             values_of(rows), grain_table_of(type)));
    for (; !rest.empty(); rest = rest.subspan(rows)) {
      for (std::size_t i = 0; i < rows; ++i) {
        select.bind(static_cast<int>(2 * i), static_cast<std::int64_t>(rest[i].place));
        bind_key_at(select, static_cast<int>(2 * i + 1), schema.key, keys, rest[i]);
      }
      while (select.next_row()) {
        const auto place = static_cast<std::size_t>(select.integer(0));
        found(place, checked_state(select, 1, schema, &keys[place * schema.key.words]));
      }
    }
  });
}

void StateTable::scan(const Store::Visitor& visit) const {
  std::vector<Word> key(schema.key.words);
  Statement select(connection, fmt::format("SELECT key, state FROM {} ORDER BY key", grain_table_of(type)));
  while (select.next_row()) {
    read_key(select, 0, schema.key, key.data());
    visit(key.data(), checked_state(select, 1, schema, key.data()));
  }
}

std::int64_t StateTable::write(std::span<const Word> keys, Blob states) const {
  const std::size_t size = schema.state.size;
  std::int64_t added = 0;
  in_wide_and_narrow_statements(
      sorted_places(schema.key, keys), [&](std::span<const KeyPlace> rest, std::size_t rows) {
        const std::string target = fmt::format("INTO {} {}", grain_table_of(type), values_of(rows));
        // Only the first tells how many rows are new.
        Statement add(connection, "INSERT OR IGNORE " + target);
        Statement replace(connection, "INSERT OR REPLACE " + target);
        const auto run = [&](Statement& statement) {
          for (std::size_t i = 0; i < rows; ++i) {
            bind_key_at(statement, static_cast<int>(2 * i), schema.key, keys, rest[i]);
            statement.bind(static_cast<int>(2 * i + 1), states.subspan(rest[i].place * size, size));
            __builtin_prefetch(&states[rest[i].place * size]);
          }
          return statement.run();
        };
        for (; !rest.empty(); rest = rest.subspan(rows)) {
          const std::int64_t new_rows = run(add);
          if (new_rows < static_cast<std::int64_t>(rows)) run(replace);
          added += new_rows;
        }
      });
  return added;
}

void StateTable::convert(Conversion conversion) const {
  if (!conversion.is_needed()) return;
  // The keys stay, so the scan meets each row once.
  Statement update(connection, fmt::format("UPDATE {} SET state = ? WHERE key = ?", grain_table_of(type)));
  scan([&](const Word* key, Blob state) {
    update.bind(0, conversion(state));
    bind_key(update, 1, schema.key, key);
    update.run();
  });
}

}  // namespace kw::detail::sqlite
