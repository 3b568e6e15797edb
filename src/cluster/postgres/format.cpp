#include "cluster/postgres/format.hpp"

#include <fmt/format.h>

namespace kw::cluster::postgres {
namespace {

constexpr std::uint64_t format_version = 1;

constexpr const char* find_tables =
    "SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
    "WHERE nspname = 'kernway' AND relname = 'format'";

// A half-empty block has room for the next version of each of its rows, which then needs neither a new index
// entry nor a vacuum. EXTERNAL turns compression off.
constexpr const char* table_definitions = R"(
CREATE TABLE kernway.format (version bigint NOT NULL);
CREATE TABLE kernway.clusters (name text PRIMARY KEY, shards bigint NOT NULL);
CREATE TABLE kernway.shards (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  cluster text NOT NULL REFERENCES kernway.clusters ON DELETE CASCADE, shard bigint NOT NULL,
  epoch bigint NOT NULL DEFAULT 0, owner text NOT NULL DEFAULT '', endpoint text NOT NULL DEFAULT '',
  lock bigint NOT NULL DEFAULT 0, commits bigint NOT NULL DEFAULT 0, clock bigint NOT NULL DEFAULT 0,
  UNIQUE (cluster, shard)) WITH (fillfactor = 20);
CREATE TABLE kernway.producers (shard bigint REFERENCES kernway.shards ON DELETE CASCADE, name bytea,
  number bigint NOT NULL, PRIMARY KEY (shard, name)) WITH (fillfactor = 50);
CREATE TABLE kernway.types (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  shard bigint NOT NULL REFERENCES kernway.shards ON DELETE CASCADE, name bytea NOT NULL,
  grain_count bigint NOT NULL, layout bytea NOT NULL, UNIQUE (shard, name)) WITH (fillfactor = 50);
CREATE TABLE kernway.pages (type bigint REFERENCES kernway.types ON DELETE CASCADE, series bigint, bound bytea,
  records bytea NOT NULL, PRIMARY KEY (type, series, bound)) WITH (fillfactor = 50, toast_tuple_target = 8160);
CREATE TABLE kernway.messages (type bigint REFERENCES kernway.types ON DELETE CASCADE, place bigint,
  records bytea NOT NULL, PRIMARY KEY (type, place));
CREATE TABLE kernway.attachments (type bigint REFERENCES kernway.types ON DELETE CASCADE, key bytea, number bigint,
  start bigint, bytes bytea NOT NULL, PRIMARY KEY (type, key, number, start));
CREATE TABLE kernway.chunks (type bigint REFERENCES kernway.types ON DELETE CASCADE, channel bigint, first bigint,
  count bigint NOT NULL, stamp bigint NOT NULL, records bytea NOT NULL, PRIMARY KEY (type, channel, first));
CREATE TABLE kernway.channels (type bigint REFERENCES kernway.types ON DELETE CASCADE, channel bigint,
  trimmed bigint NOT NULL, PRIMARY KEY (type, channel)) WITH (fillfactor = 50);
ALTER TABLE kernway.pages ALTER records SET STORAGE EXTERNAL;
ALTER TABLE kernway.messages ALTER records SET STORAGE EXTERNAL;
ALTER TABLE kernway.attachments ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE kernway.chunks ALTER records SET STORAGE EXTERNAL;
)";

}  // namespace

bool has_tables(Connection& connection) {
  if (connection.query(find_tables).size() == 0) return false;
  const Rows format = connection.query("SELECT version FROM kernway.format");
  if (format.size() != 1 || format.number(0, 0) == 0)
    connection.fail_as_damaged("the table kernway.format does not hold one version");
  if (format.number(0, 0) > format_version) {
    connection.fail(
        fmt::format("it has format {}, and this Kernway reads up to format {}; use a newer Kernway",
                    format.number(0, 0), format_version));
  }
  return true;
}

void create_tables(Connection& connection) {
  constexpr std::int64_t creators_lock = 0x4b65726e776179;  // "Kernway"
  // One statement, so that a silo that freezes holds up no other. A role may have been given the schema
  // without the right to make one, which IF NOT EXISTS would demand.
  connection.query(fmt::format(R"(DO $$ BEGIN
      PERFORM pg_advisory_xact_lock({});
      IF EXISTS ({}) THEN RETURN; END IF;
      IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'kernway') THEN CREATE SCHEMA kernway; END IF;
      {} INSERT INTO kernway.format VALUES ({});
    END $$)",
                               creators_lock, find_tables, table_definitions, format_version));
}

}  // namespace kw::cluster::postgres
