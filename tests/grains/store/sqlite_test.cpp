// What only the stores in SQLite have: files, their locks and full disks.
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <future>

#include "../../support/file_size_limit.hpp"
#include "child.hpp"
#include "format_1.hpp"
#include "support.hpp"

namespace stored {
namespace {

namespace fs = std::filesystem;

void run_sql(const fs::path& file, const std::string& sql, bool leaves_log = false) {
  sqlite3* connection = nullptr;
  ASSERT_EQ(sqlite3_open(file.c_str(), &connection), SQLITE_OK);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leaves_log ? 1 : 0, nullptr);
  EXPECT_EQ(sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(connection);
  sqlite3_close(connection);
}

class Sqlite : public StoreFileTest {
 protected:
  /// SQLite rebuilds the index of a log whenever it reads one.
  [[nodiscard]] std::map<fs::path, std::string> files() const {
    std::map<fs::path, std::string> all;
    for (const fs::path& path : fs::directory_iterator(folder.path()))
      all[path] = fs::is_regular_file(path) && !path.native().ends_with("-shm") ? kw::read_file(path) : "";
    return all;
  }

  void expect_refused_untouched(const std::string& cause) {
    const auto before = files();
    const std::string refusal = error_of<kw::StoreError>([&] { return open(); });
    EXPECT_TRUE(contains(refusal, cause));
    EXPECT_TRUE(contains(refusal, file.string()));
    EXPECT_TRUE(files() == before) << cause;
    for (const auto& [path, bytes] : before) fs::remove(path);
  }

  void make_format_1(const std::string& change = "") const {
    fs::remove(file);
    run_sql(file, kw::read_file(FIXTURES "/format_1.sql") + change);
  }

  Schema tally = schema_with<Tally>();
  Schema longer = schema_with<Longer>();
};

TEST_F(Sqlite, OpensFormat1Whole) {
  make_format_1();
  expect_format_1(*open());
}

TEST_F(Sqlite, RefusesWhatIsNotAStoreAndLeavesIt) {
  for (const std::string& text : {std::string("x"), std::string("notes\n"), std::string(9000, '\0')}) {
    kw::write_file_atomically(file, text);
    expect_refused_untouched("not an SQLite database");
  }
  run_sql(file, "CREATE TABLE recipes (name)");
  expect_refused_untouched("of another program");
  for (const bool leaves_log : {false, true}) {
    run_sql(file, "PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)", leaves_log);
    expect_refused_untouched("of another program");
  }
  make_format_1("PRAGMA user_version = 2");
  expect_refused_untouched("it has format 2, and this Kernway reads up to format 1");
  make_format_1("DELETE FROM silo");
  expect_refused_untouched("is damaged");
  make_format_1();
  fs::resize_file(file, 10000);
  expect_refused_untouched("is damaged");
  make_format_1();
  fs::permissions(file, fs::perms::owner_read);
  expect_refused_untouched("read-only");
  fs::create_directory(file);
  expect_refused_untouched("it is a folder");
  ASSERT_EQ(::mkfifo(file.c_str(), 0600), 0);
  expect_refused_untouched("not a regular file");
  file = folder.path() / "missing" / "grains.db";
  expect_refused_untouched("missing' does not exist");
  file.clear();
  expect_refused_untouched("is empty");
}

TEST_F(Sqlite, ReportsDamagedRows) {
  std::vector damages = journal_damage();
  damages.insert(damages.end(), {"UPDATE grains_1 SET state = X'00'", "UPDATE grains_2 SET state = NULL",
                                 "UPDATE grains_2 SET key = zeroblob(17)", "UPDATE messages SET kind = 2",
                                 "UPDATE timers SET message = X''", "UPDATE timers SET key = 1",
                                 "UPDATE types SET layout = 'layout 1'", "UPDATE types SET grain_count = 0",
                                 "UPDATE attachments SET start = 1"});
  for (const std::string& damage : damages) {
    SCOPED_TRACE(damage);
    make_format_1(damage);
    EXPECT_REFUSAL(StoreError, read_all_of_format_1(*open()), "grains.db' is damaged");
  }
}

TEST_F(Sqlite, APathIsOnlyAPath) {
  const fs::path before = fs::current_path();
  std::ignore = folder.write("empty", "");
  fs::create_symlink("target", folder.path() / "link");
  for (const char* name : {":memory:", "file:a?mode=memory", "two words?", "empty", "link"}) {
    SCOPED_TRACE(name);
    fs::current_path(folder.path());
    auto store = kw::detail::open_sqlite_store({name});
    fs::current_path(before);
    store->commit({.clock = {42}});
    file = fs::canonical(folder.path() / name);
    EXPECT_THROW(std::ignore = open(), kw::OwnershipError);
    store.reset();
    EXPECT_EQ(open()->clock().bits, 42);
  }
}

TEST_F(Sqlite, DoesNotCommitToADeletedFile) {
  const auto store = open();
  fs::remove(file);
  EXPECT_REFUSAL(StoreError, store->commit({}), "was deleted");
}

TEST_F(Sqlite, ADeadOwnersChildDoesNotKeepTheStore) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const kw::Descriptor until_closed(ends[0]);
  kw::Descriptor keeps_grandchild(ends[1]);
  Child owner([&](auto& report) {
    keeps_grandchild = {};
    const auto store = open();
    if (::fork() == 0) report(1);
    std::string nothing;
    until_closed.read_some(nothing);
    ::_exit(0);
  });
  ASSERT_EQ(owner.next_report(), 1);
  EXPECT_THROW(std::ignore = open(), kw::OwnershipError);
  owner.kill();
  EXPECT_NO_THROW(std::ignore = open());
}

TEST_F(Sqlite, AFullDiskChangesNothingAndPasses) {
  for (const bool is_temporary : {false, true}) {
    const auto store = is_temporary ? kw::detail::open_temporary_store() : open();
    const TypeNumber type = store->attach(longer, {}).type;
    Census expected;
    // Past the cache, so the temporary store needs its file too.
    for (const std::uint32_t count : {9000, 12000}) {
      const Checkpoint checkpoint = tallies<Longer>(type, count, count);
      for (const rlim_t limit : {0, 50'000, 1'000'000}) {
        std::string refusal;
        {
          const FileSizeLimit full(limit);
          refusal = error_of<kw::StoreError>([&] { store->commit(checkpoint); });
        }
        EXPECT_TRUE(contains(refusal, is_temporary ? "temporary file" : file.string()));
        EXPECT_TRUE(contains(refusal, "File too large"));
        EXPECT_EQ(census_of(*store, type), expected);
      }
      store->commit(checkpoint);
      expected = {{count, count}};
      EXPECT_EQ(census_of(*store, type), expected);
      EXPECT_EQ(store->attach(longer, {}).grain_count, count);
    }
  }
}

TEST_F(Sqlite, TheLogStaysShortThoughEveryCommitOverlapsAScan) {
  const auto store = open();
  const TypeNumber type = store->attach(tally, {}).type;
  store->commit(tallies(type, 1, 0));
  for (int round = 0; round < 10; ++round) {
    const Checkpoint large{
        .types = {{.type = type, .attachments = {{{0}, 0, Bytes(6 << 20, std::byte(round))}}}}};
    store->scan(type, [&](auto...) { std::async(std::launch::async, [&] { store->commit(large); }).get(); });
    ASSERT_LT(fs::file_size(file.native() + "-wal"), 40 << 20);
  }
}

}  // namespace
}  // namespace stored
