#include "grains/store/sqlite_attach.hpp"

#include <optional>
#include <string>

#include <fmt/format.h>

#include "grains/store/schema_text.hpp"
#include "grains/store/sqlite_belongings.hpp"
#include "grains/store/sqlite_format.hpp"
#include "grains/store/sqlite_journal.hpp"
#include "grains/store/sqlite_states.hpp"
#include "grains/store/upgrade.hpp"

namespace kw::detail::sqlite {
namespace {

struct TypeRow {
  TypeNumber number = 0;
  std::int64_t grain_count = 0;
  std::string layout;
};

std::optional<TypeRow> find_type(Connection& connection, const std::string& name) {
  Statement select(connection, "SELECT number, grain_count, layout FROM types WHERE name = ?");
  if (!select.with(blob_of(name)).next_row()) return {};
  return TypeRow{select.integer(0), select.integer(1), select.text(2)};
}

/// Empty if nothing of the type has a key.
std::optional<std::size_t> longest_key(Connection& connection, TypeNumber type) {
  Statement select(connection, fmt::format("SELECT max(length(key)) FROM (SELECT key FROM {} "
                                           "UNION ALL SELECT key FROM messages WHERE type = ?1 "
                                           "UNION ALL SELECT key FROM timers WHERE type = ?1 "
                                           "UNION ALL SELECT key FROM attachments WHERE type = ?1)",
                                           grain_table_of(type)));
  if (select.with(type).only_row().is_null(0)) return {};
  return static_cast<std::size_t>(select.integer(0));
}

void apply_upgrade(Connection& connection, const Upgrade& upgrade, TypeContents& contents) {
  const TypeNumber type = contents.type;
  if (upgrade.stored.key != upgrade.today.key) {
    if (const std::optional longest = longest_key(connection, type)) {
      upgrade.check_keys(*longest);
    } else {
      create_grain_table(connection, type, upgrade.today.key);
    }
  }
  const StateTable states{connection, type, upgrade.stored};
  // Every refusal comes before the long part.
  const Conversion conversion = states.is_empty() ? Conversion() : upgrade.conversion_of_states();
  upgrade.convert(contents);
  states.convert(conversion);
  const Belongings belongings{connection, type, upgrade.today};
  belongings.replace_messages(contents.messages);
  belongings.replace_timers(contents.timers);
  write_chunks(connection, type, contents.chunks);
}

}  // namespace

TypeContents attach_type(Connection& connection, const Schema& schema,
                         std::span<const Migration> migrations) {
  const std::string layout = spell_schema(schema);
  const std::optional row = find_type(connection, schema.name);
  if (!row) {
    Statement(connection, "INSERT INTO types (name, grain_count, layout) VALUES (?, 0, ?)")
        .with(blob_of(schema.name), layout)
        .run();
    const TypeNumber type = find_type(connection, schema.name)->number;
    create_grain_table(connection, type, schema.key);
    return {type};
  }

  std::optional stored = parse_schema(row->layout);
  if (!stored || row->number < 0 || row->grain_count < 0)
    connection.fail_as_damaged(fmt::format("its record of the grain type {:?} cannot be read", schema.name));
  stored->name = schema.name;
  // A silo does not look for grains in a store that counts none.
  if ((row->grain_count == 0) != StateTable{connection, row->number, *stored}.is_empty())
    connection.fail_as_damaged(fmt::format("its count of the grains of type {:?} is wrong", schema.name));
  const Belongings belongings{connection, row->number, *stored};
  TypeContents contents{row->number, static_cast<std::uint64_t>(row->grain_count), belongings.messages(),
                        belongings.timers()};
  read_journal(connection, *stored, contents);
  if (row->layout != layout) {
    apply_upgrade(connection, {connection.name(), *stored, schema, migrations}, contents);
    Statement(connection, "UPDATE types SET layout = ? WHERE number = ?").with(layout, row->number).run();
  }
  return contents;
}

}  // namespace kw::detail::sqlite
