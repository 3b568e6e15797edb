#include "grains/store/sqlite_types.hpp"

#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "grains/store/sqlite_belongings.hpp"
#include "grains/store/sqlite_format.hpp"
#include "grains/store/sqlite_journal.hpp"
#include "grains/store/sqlite_states.hpp"

namespace kw::detail::sqlite {
namespace {

class SqliteTypes final : public TypeTables {
 public:
  explicit SqliteTypes(Connection& connection) : connection_(connection) {}

 private:
  [[nodiscard]] StateTable states_of(TypeInStore type) const {
    return {connection_, type.number, type.schema};
  }
  [[nodiscard]] Belongings belongings_of(TypeInStore type) const {
    return {connection_, type.number, type.schema};
  }

  [[nodiscard]] const std::string& name() const override { return connection_.name(); }

  std::optional<TypeRow> find_type(const std::string& name) override {
    Statement select(connection_, "SELECT number, grain_count, layout FROM types WHERE name = ?");
    if (!select.with(blob_of(name)).next_row()) return {};
    return TypeRow{select.integer(0), select.integer(1), select.text(2)};
  }

  TypeNumber add_type(const Schema& schema, const std::string& layout) override {
    Statement(connection_, "INSERT INTO types (name, grain_count, layout) VALUES (?, 0, ?)")
        .with(blob_of(schema.name), layout)
        .run();
    const TypeNumber type = Statement(connection_, "SELECT last_insert_rowid()").only_row().integer(0);
    create_grain_table(connection_, type, schema.key);
    return type;
  }

  void set_layout(TypeNumber type, const std::string& layout) override {
    Statement(connection_, "UPDATE types SET layout = ? WHERE number = ?").with(layout, type).run();
  }

  void add_to_count(TypeNumber type, std::int64_t added) override {
    Statement(connection_, "UPDATE types SET grain_count = grain_count + ? WHERE number = ?")
        .with(added, type)
        .run();
  }

  bool has_states(TypeInStore type) override { return !states_of(type).is_empty(); }

  std::optional<std::size_t> longest_key(TypeInStore type) override {
    Statement select(connection_, fmt::format("SELECT max(length(key)) FROM (SELECT key FROM {} "
                                              "UNION ALL SELECT key FROM attachments WHERE type = ?)",
                                              grain_table_of(type.number)));
    if (select.with(type.number).only_row().is_null(0)) return {};
    return static_cast<std::size_t>(select.integer(0));
  }

  void read_contents(const Schema& schema, TypeContents& contents) override {
    contents.messages = belongings_of({contents.type, schema}).messages();
    contents.timers = belongings_of({contents.type, schema}).timers();
    read_journal(connection_, contents);
  }

  std::int64_t write_states(TypeInStore type, std::span<const Word> keys, Blob states) override {
    return states_of(type).write(keys, states);
  }

  void convert_states(TypeInStore type, const Schema& today, Conversion conversion) override {
    // Keys change their kind only while there are none.
    if (type.schema.key.kind != today.key.kind)
      return create_grain_table(connection_, type.number, today.key);
    states_of(type).convert(std::move(conversion));
  }

  void change_attachments(TypeInStore type, std::span<const StoredAttachment> attachments) override {
    belongings_of(type).change_attachments(attachments);
  }

  void change_timers(TypeInStore type, std::span<const StoredTimer> timers) override {
    belongings_of(type).change_timers(timers);
  }

  void replace_timers(TypeInStore type, const Schema& today, std::span<const StoredTimer> timers) override {
    belongings_of({type.number, today}).replace_timers(timers);
  }

  void replace_messages(TypeInStore type, std::span<const StoredMessage> messages) override {
    belongings_of(type).replace_messages(messages);
  }

  void write_chunks(TypeNumber type, const JournalChunks& chunks) override {
    sqlite::write_chunks(connection_, type, chunks);
  }

  void trim_journal(TypeNumber type, const std::map<Channel, std::uint64_t>& trimmed) override {
    sqlite::trim_journal(connection_, type, trimmed);
  }

  Connection& connection_;
};

}  // namespace

std::unique_ptr<TypeTables> type_tables_of(Connection& connection) {
  return std::make_unique<SqliteTypes>(connection);
}

}  // namespace kw::detail::sqlite
