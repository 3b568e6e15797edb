// What only the store in PostgreSQL has: a directory, roles, frozen owners and a server that goes away.
#include <libpq-fe.h>

#include <atomic>
#include <future>
#include <random>

#include "child.hpp"
#include "format_1.hpp"
#include "support.hpp"

namespace stored {
namespace {

using namespace std::chrono_literals;
using kw::cluster::DatabaseDownError;
using kw::cluster::open_directory;
using kw::cluster::open_shard_store;

class Postgres : public ::testing::Test {
 protected:
  Postgres() { sql("DROP SCHEMA IF EXISTS kernway CASCADE"); }

  /// Returns the first value of the last statement.
  static std::string sql(const std::string& statements) {
    const std::string database =
        local_postgres::connection_string() +
        " application_name=test options='-csearch_path=kernway -cclient_min_messages=error'";
    const std::unique_ptr<PGconn, void (*)(PGconn*)> connection(PQconnectdb(database.c_str()), PQfinish);
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(connection.get(), statements.c_str()),
                                                                PQclear);
    EXPECT_STREQ(PQerrorMessage(connection.get()), "");
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }

  static void wait_until(const std::string& condition) {
    for (int tries = 0; sql("SELECT " + condition) != "t"; std::this_thread::sleep_for(10ms))
      ASSERT_LT(++tries, 3000) << condition;
  }

  static void make_format_1(const std::string& change = "") {
    sql("DROP SCHEMA IF EXISTS kernway CASCADE;" + kw::read_file(FIXTURES "/postgres_format_1.sql") + change);
  }

  [[nodiscard]] std::unique_ptr<kw::cluster::ShardStore> open(
      kw::WhenOwned when_owned = kw::WhenOwned::refuse) const {
    return open_shard_store(address, {.when_owned = when_owned});
  }

  /// Its checkpoints each add ten grains.
  static Checkpoint checkpoint_of(TypeNumber type, std::uint32_t value) {
    return tallies<Longer>(type, 3000 + 10 * value, value);
  }

  void expect_checkpoint(Store& store, std::uint32_t value) const {
    const TypeContents contents = store.attach(longer, {});
    EXPECT_EQ(store.last_number_of("source"), value);
    EXPECT_EQ(contents.grain_count, 3000 + 10 * value);
    EXPECT_EQ(census_of(store, contents.type), (Census{{value, 3000 + 10 * value}}));
  }

  const std::string database = local_postgres::connection_string();
  const std::string silos_sessions = " FROM pg_stat_activity WHERE application_name = 'kernway'";
  kw::cluster::ShardAddress address{database, "plant", 1, 3};
  Schema longer = schema_with<Longer>();
};

TEST_F(Postgres, OpensFormat1WholeAndWritesToIt) {
  make_format_1();
  const auto store = open();
  EXPECT_EQ(store->epoch(), 4);
  expect_format_1(*store);
  store->commit(tallies(1, 1000, 1));
  EXPECT_EQ(store->attach(schema_with<Tally>(), {}).grain_count, 1001);
  EXPECT_EQ(store->attach(schema_with<Tally>({}, "another"), {}).type, 3);
}

TEST_F(Postgres, ReportsDamagedRows) {
  std::vector damages = journal_damage();
  damages.insert(
      damages.end(),
      {"UPDATE pages SET records = substr(records, 2) WHERE series = 0",
       "UPDATE pages SET records = '' WHERE series = 1", "UPDATE pages SET records = records || records",
       "UPDATE pages SET bound = substr(bound, 2)",
       R"(UPDATE pages SET bound = '\x0000000000000004' WHERE bound = '\x0000000000000100')",
       R"(UPDATE pages SET records = '\x05000000000000000100000005000000' WHERE type = 1)",
       "UPDATE messages SET records = set_byte(records, 0, 2)", "DELETE FROM messages WHERE place = 0",
       "UPDATE types SET layout = 'layout 1'", "UPDATE types SET grain_count = 0",
       "UPDATE attachments SET start = 1", "DELETE FROM format"});
  for (const std::string& damage : damages) {
    SCOPED_TRACE(damage);
    make_format_1(damage);
    EXPECT_REFUSAL(StoreError, read_all_of_format_1(*open()), "\"plant\" is damaged");
  }
}

TEST_F(Postgres, RefusesAnotherCountOfShardsAndANewerFormat) {
  make_format_1();
  EXPECT_REFUSAL(StoreError, open_shard_store({database, "plant", 0, 4}, {}), "has 3 shards, not 4");
  EXPECT_REFUSAL(StoreError, open_shard_store({database, "plant", 3, 3}, {}), "no such shard");
  sql("UPDATE format SET version = 2");
  EXPECT_REFUSAL(StoreError, open(), "it has format 2, and this Kernway reads up to format 1");
  EXPECT_REFUSAL(StoreError, open_directory(database, "plant")->shard_count(), "it has format 2");
  EXPECT_EQ(sql("SELECT count(*) || ' ' || max(epoch) FROM shards"), "1 3");
}

TEST_F(Postgres, ABadConnectionStringIsRefusedAndNotQuoted) {
  for (const char* text :
       {"", "hunter2", "password=my hunter2", "password='hunter2", "postgresql://me:hunter2%@/db",
        "postgresql://me:my@hunter2@/db", "postgresql://me:hunter2/x@/db"}) {
    const std::string refusal = error_of([&] { return open_directory(text, "plant"); });
    EXPECT_TRUE(contains(refusal, "not a PostgreSQL connection string")) << text;
    EXPECT_FALSE(contains(refusal, "hunter2"));
  }
  for (const std::string change : {"dbname=missing", "user=missing", "sslmode=missing"}) {
    address.database = database + " password=hunter2 " + change;
    const std::string refusal = error_of<kw::StoreError>([&] { return open(); });
    EXPECT_TRUE(contains(refusal, "cannot use") && contains(refusal, "\"missing\"")) << refusal;
    EXPECT_FALSE(contains(refusal, "hunter2"));
  }
  address.database = "\xef\xbb\xbf" + database + "\r\n";
  EXPECT_EQ(open()->epoch(), 1);
}

TEST_F(Postgres, RolesNeedOnlyTheirRights) {
  sql("DROP ROLE IF EXISTS silo, client; CREATE ROLE silo LOGIN; CREATE ROLE client LOGIN");
  address.database += " user=silo";
  EXPECT_REFUSAL(StoreError, open(), "lacks a right: permission denied for database");
  sql("CREATE SCHEMA kernway AUTHORIZATION silo");
  const auto store = open();
  store->commit(checkpoint_of(store->attach(longer, {}).type, 1));
  store->announce("here:1");

  const auto directory = open_directory(database + " user=client", "plant");
  EXPECT_REFUSAL(StoreError, directory->shard_count(), "lacks a right: permission denied for schema");
  sql("GRANT USAGE ON SCHEMA kernway TO client; GRANT SELECT ON format, clusters TO client");
  EXPECT_EQ(directory->shard_count(), 3);
  EXPECT_REFUSAL(StoreError, directory->owners_of(std::array{1U}), "permission denied for table shards");
  sql("GRANT SELECT ON shards TO client");
  EXPECT_EQ(directory->owners_of(std::array{1U}).at(1).endpoint, "here:1");
}

TEST_F(Postgres, TheDirectoryFollowsTheOwners) {
  address.cluster = "'; DROP TABLE kernway.shards; -- \\ $1 \xc3\xa9";
  const auto directory = open_directory(database, address.cluster);
  const auto owners = [&] {
    std::string text;
    for (const auto& [shard, owner] : directory->owners_of(std::array{2U, 1U, 0U}))
      text += std::to_string(shard) + " at " + owner.endpoint + " in " + std::to_string(owner.epoch);
    return text;
  };
  EXPECT_EQ(directory->shard_count(), std::nullopt);
  EXPECT_EQ(owners(), "");
  const auto other_cluster = open_shard_store({database, "other", 1, 2}, {});
  EXPECT_EQ(directory->shard_count(), std::nullopt);

  auto first = open();
  first->announce("a':1");
  EXPECT_EQ(directory->shard_count(), 3);
  EXPECT_EQ(owners(), "1 at a':1 in 1");
  EXPECT_TRUE(directory->owners_of({}).empty());
  EXPECT_REFUSAL(OwnershipError, open(), "(process " + std::to_string(::getpid()) + " on ");
  auto second = open(kw::WhenOwned::take_over);
  EXPECT_EQ(owners(), "1 at  in 2");
  second->announce("b:2");
  EXPECT_THROW(first->announce("a:3"), kw::OwnershipError);
  first.reset();
  EXPECT_EQ(owners(), "1 at b:2 in 2");
  second.reset();
  EXPECT_EQ(owners(), "1 at  in 2");
}

TEST_F(Postgres, ManySilosStartAtOnceAndKeepApart) {
  constexpr unsigned shards = 12;
  in_threads(shards, [&](unsigned shard) {
    const auto store = open_shard_store({database, "plant", shard, shards}, {});
    store->commit(tallies(store->attach(schema_with<Tally>(), {}).type, 1 + shard, shard));
  });
  for (unsigned shard = 0; shard < shards; ++shard) {
    const auto store = open_shard_store({database, "plant", shard, shards}, {});
    EXPECT_EQ(store->last_number_of("source"), shard);
    EXPECT_EQ(census_of(*store, store->attach(schema_with<Tally>(), {}).type), (Census{{shard, 1 + shard}}));
  }
}

TEST_F(Postgres, DeletingAClusterRemovesItsRowsAndStopsItsSilos) {
  make_format_1();
  const auto store = open();
  sql("DELETE FROM clusters WHERE name = 'plant'");
  EXPECT_REFUSAL(OwnershipError, store->commit({}), "was deleted");
  for (const std::string table : {"producers", "pages", "messages", "attachments", "chunks", "channels"})
    EXPECT_EQ(sql("SELECT count(*) FROM " + table), "0");
}

TEST_F(Postgres, AFrozenOwnerIsTakenOverInTheMiddleOfACommit) {
  std::mt19937 random(5);
  for (int life = 0; life < 3; ++life) {
    Child owner([&](auto& report) {
      const auto store = open();
      const TypeNumber type = store->attach(longer, {}).type;
      try {
        for (std::uint32_t value = 1;; report(value++)) store->commit(checkpoint_of(type, value));
      } catch (const kw::OwnershipError&) {
        report(0);
      }
    });
    ASSERT_EQ(owner.next_report(), 1);
    do {
      owner.thaw();
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
      owner.freeze();
    } while (sql("SELECT count(*)" + silos_sessions +
                 " AND backend_xid IS NOT NULL AND wait_event = 'ClientRead'") == "0");
    EXPECT_THROW(std::ignore = open(), kw::OwnershipError);

    const auto store = open(kw::WhenOwned::take_over);
    const auto stored = static_cast<std::uint32_t>(store->clock().bits);
    expect_checkpoint(*store, stored);
    owner.thaw();
    for (std::uint32_t value = 1; value != 0; value = owner.next_report().value()) EXPECT_LE(value, stored);
    expect_checkpoint(*store, stored);
    sql("DELETE FROM clusters");
  }
}

TEST_F(Postgres, ADeadOwnerFreesItsShard) {
  Child owner([&](auto& report) {
    const auto store = open();
    report(1);
    ::pause();
  });
  ASSERT_EQ(owner.next_report(), 1);
  owner.kill();
  wait_until("count(*) = 0" + silos_sessions);
  EXPECT_EQ(open()->epoch(), 2);
}

TEST_F(Postgres, AnOwnerAndItsCommitsOutlastTheServer) {
  const auto store = open();
  const auto directory = open_directory(database, "plant");
  const TypeNumber type = store->attach(longer, {}).type;
  ASSERT_EQ(directory->shard_count(), 3);
  store->commit(checkpoint_of(type, 1));
  local_postgres::control("crash");
  EXPECT_THROW(std::ignore = open(), kw::OwnershipError);
  expect_checkpoint(*store, 1);

  local_postgres::control("stop");
  EXPECT_THROW(store->commit(checkpoint_of(type, 2)), DatabaseDownError);
  EXPECT_THROW(census_of(*store, type), DatabaseDownError);
  EXPECT_THROW(directory->shard_count(), DatabaseDownError);
  EXPECT_THROW(std::ignore = open(), DatabaseDownError);
  local_postgres::control("start");
  store->commit(checkpoint_of(type, 2));
  expect_checkpoint(*store, 2);
  EXPECT_EQ(directory->owners_of(std::array{1U}).at(1).epoch, 1);
  EXPECT_EQ(sql("SELECT count(*)" + silos_sessions), "3");
}

TEST_F(Postgres, ACommitThatIsCutOffIsSimplyRepeated) {
  const auto store = open();
  const TypeNumber type = store->attach(longer, {}).type;
  std::atomic<int> failures = 0;
  auto cutter = std::async(std::launch::async, [&] {
    for (std::mt19937 random(9); failures < 8;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 100));
      sql("SELECT pg_terminate_backend(pid)" + silos_sessions);
    }
  });
  std::uint32_t value = 0;
  while (cutter.wait_for(0s) != std::future_status::ready) {
    const Checkpoint checkpoint = checkpoint_of(type, ++value);
    while (error_of<DatabaseDownError>([&] { store->commit(checkpoint); }) != "(no error)") ++failures;
  }
  expect_checkpoint(*open(kw::WhenOwned::take_over), value);
}

TEST_F(Postgres, AnOwnerStopsIfTheDatabaseHasGoneBack) {
  auto store = open();
  store->commit({});
  sql("UPDATE shards SET commits = commits - 1");
  EXPECT_REFUSAL(OwnershipError, store->commit({}), "has lost commits");
  EXPECT_REFUSAL(OwnershipError, store->last_number_of("source"), "has lost commits");
  store.reset();
  EXPECT_EQ(open()->epoch(), 2);
}

TEST_F(Postgres, ASilentServerIsGivenUpOn) {
  make_format_1();
  const auto directory = open_directory(database + " application_name=client", "plant");
  ASSERT_EQ(directory->shard_count(), 3);
  const pid_t backend = std::stoi(sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'client'"));
  ::kill(backend, SIGSTOP);
  EXPECT_TRUE(contains(error_of<DatabaseDownError>([&] { return directory->shard_count(); }),
                       "not answered for 5 s"));
  ::kill(backend, SIGCONT);
  EXPECT_EQ(directory->shard_count(), 3);
}

TEST_F(Postgres, ReadsAndWritesOnlyThePagesThatItMust) {
  auto store = open();
  const TypeNumber type = store->attach(schema_with<Tally>(), {}).type;
  Checkpoint checkpoint = tallies(type, 50'000, 1);
  store->commit(checkpoint);
  checkpoint.types[0].states[123'456] = std::byte{9};
  store->commit(checkpoint);
  EXPECT_EQ(sql("SELECT count(*) FROM pages WHERE xmin = (SELECT xmin FROM shards)"), "1");
  EXPECT_LT(std::stoi(sql("SELECT count(*) FROM pages")), 50'000 / 200);

  for (Word key = 0; key < 50'000; key += 250) store->load(type, Words{key}, [](auto...) {});
  store.reset();
  // A session reports its counts when it ends.
  wait_until("count(*) = 0" + silos_sessions);
  EXPECT_LT(std::stoi(sql("SELECT pg_stat_get_tuples_returned('pages_pkey'::regclass)")), 2500);
}

TEST_F(Postgres, ReplacedRowsAreClearedAwayWithoutAutovacuum) {
  const auto store = open();
  const Checkpoint large{
      .types = {{.type = store->attach(longer, {}).type, .attachments = {{{0}, 0, Bytes(33 << 20)}}}}};
  for (int round = 0; round < 4; ++round) store->commit(large);
  wait_until("pg_stat_get_vacuum_count('attachments'::regclass) > 0");
  wait_until("count(*) = 1" + silos_sessions);
}

}  // namespace
}  // namespace stored
