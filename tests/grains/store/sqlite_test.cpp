// What only the stores in SQLite have: files, owners, crashes and full disks.
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <future>
#include <random>

#include "../../support/file_size_limit.hpp"
#include "support.hpp"

namespace stored {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void run_sql(const fs::path& file, const std::string& sql, bool leaves_log = false) {
  sqlite3* connection = nullptr;
  ASSERT_EQ(sqlite3_open(file.c_str(), &connection), SQLITE_OK);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leaves_log ? 1 : 0, nullptr);
  EXPECT_EQ(sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(connection);
  sqlite3_close(connection);
}

/// A forked process that reports numbers. It is killed at the end of the scope.
class Child {
 public:
  using Report = std::function<void(std::uint32_t)>;

  explicit Child(const std::function<void(const Report&)>& body) {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throw kw::Error("no pipe");
    reports_ = kw::Descriptor(ends[0]);
    const kw::Descriptor out(ends[1]);
    std::fflush(nullptr);
    id_ = ::fork();
    if (id_ < 0) throw kw::Error("no child");
    if (id_ > 0) return;
    [&]() noexcept {
      body([&](std::uint32_t number) { std::ignore = ::write(out.get(), &number, sizeof number); });
    }();
    ::_exit(0);
  }
  Child(const Child&) = delete;
  ~Child() { kill(); }

  void kill() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(std::exchange(id_, 0), nullptr, 0);
  }

  std::optional<std::uint32_t> next_report() {
    std::uint32_t number = 0;
    return ::read(reports_.get(), &number, sizeof number) == sizeof number ? std::optional(number)
                                                                           : std::nullopt;
  }

 private:
  pid_t id_ = 0;
  kw::Descriptor reports_;
};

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
  Schema rich = schema_with<Rich>(text_key(16), "rich");
};

TEST_F(Sqlite, OpensFormat1Whole) {
  make_format_1();
  const auto store = open();
  EXPECT_EQ(store->clock().bits, ~Word{1});
  EXPECT_EQ(store->last_number_of("source"), ~Word{2});

  const TypeContents numbered = store->attach(tally, {});
  EXPECT_EQ(numbered.grain_count, 2);
  std::map<Word, std::uint32_t> counts;
  store->scan(numbered.type,
              [&](auto key, auto state) { counts[*key] = kw::detail::value_from<Tally>(state).count; });
  EXPECT_EQ(counts, (decltype(counts){{5, 9}, {~Word{0}, 7}}));
  ASSERT_EQ(numbered.messages.size(), 2);
  const auto parts = [](const StoredMessage& each) {
    return std::tuple(each.key, each.kind, each.sent.bits, each.message);
  };
  EXPECT_TRUE(parts(numbered.messages[0]) == parts({{5}, 0, {77}, {11}}));
  EXPECT_TRUE(parts(numbered.messages[1]) == parts({{}, 1, {78}, {0}}));

  const TypeContents named = store->attach(rich, {});
  const Words pump = words_of("pump", 16);
  ASSERT_EQ(named.timers.size(), 1);
  EXPECT_EQ(named.timers[0].key, pump);
  EXPECT_EQ(named.timers[0].due, microsecond(1'700'000'000'000'000));
  EXPECT_EQ(named.timers[0].message, Words{12});
  Rich state{};
  store->load(named.type, pump, [&](auto, auto bytes) { state = kw::detail::value_from<Rich>(bytes); });
  EXPECT_EQ(state.mode, Mode::off);
  EXPECT_EQ(state.level, 1.5);
  const StoredAttachment attachment = store->load_attachments(named.type, pump).at(0);
  EXPECT_EQ(attachment.number, 4);
  EXPECT_TRUE(attachment.bytes == (Bytes{std::byte{10}, std::byte{11}, std::byte{12}}));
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
  for (const char* damage : {"UPDATE grains_1 SET state = X'00'", "UPDATE grains_2 SET state = NULL",
                             "UPDATE grains_2 SET key = zeroblob(17)", "UPDATE messages SET kind = 2",
                             "UPDATE timers SET message = X''", "UPDATE timers SET key = 1",
                             "UPDATE types SET layout = 'layout 1'", "UPDATE types SET grain_count = 0",
                             "UPDATE attachments SET start = 1"}) {
    SCOPED_TRACE(damage);
    make_format_1(damage);
    const auto read_all = [&] {
      const auto store = open();
      for (const Schema& schema : {tally, rich}) store->scan(store->attach(schema, {}).type, [](auto...) {});
      store->load_attachments(2, words_of("pump", 16));
    };
    EXPECT_REFUSAL(StoreError, read_all(), "grains.db' is damaged");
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

TEST_F(Sqlite, ATakeOverShutsOutTheOldOwnerAndOthersWaitForTheNew) {
  auto first = open();
  const TypeNumber type = first->attach(tally, {}).type;
  first->commit(tallies(type, 5, 1));
  EXPECT_REFUSAL(OwnershipError, open(), "another silo owns");
  EXPECT_REFUSAL(OwnershipError, kw::detail::open_sqlite_store({.file = file, .owner_timeout = 20ms}),
                 "0.02 s");
  first->commit(tallies(type, 5, 2));

  auto second = open(kw::WhenOwned::take_over);
  EXPECT_REFUSAL(OwnershipError, first->commit(tallies(type, 5, 9)), "has taken over");
  EXPECT_THROW(census_of(*first, type), kw::OwnershipError);
  EXPECT_THROW(first->load(type, Words{1}, [](auto...) {}), kw::OwnershipError);
  EXPECT_THROW(first->attach(rich, {}), kw::OwnershipError);
  EXPECT_EQ(census_of(*second, second->attach(tally, {}).type), (Census{{2, 5}}));

  auto third = std::async(std::launch::async, [&] {
    return kw::detail::open_sqlite_store({.file = file, .owner_timeout = std::chrono::nanoseconds::max()});
  });
  EXPECT_EQ(third.wait_for(30ms), std::future_status::timeout);
  second->commit(tallies(type, 5, 3));
  second.reset();
  const auto owner = third.get();
  EXPECT_EQ(owner->clock().bits, 3);
  first.reset();
  EXPECT_THROW(std::ignore = open(), kw::OwnershipError);
}

TEST_F(Sqlite, SilosThatRaceToANewFileTakeTurns) {
  const auto add_fifty = [&] {
    const auto store = open(kw::WhenOwned::wait);
    const TypeNumber type = store->attach(tally, {}).type;
    store->commit(tallies(type, 1, store->last_number_of("source") + 50));
  };
  for (int race = 0; race < 6; ++race) {
    file = folder.path() / std::to_string(race);
    Child one([&](auto&) { add_fifty(); });
    Child other([&](auto&) { add_fifty(); });
    in_threads(2, [&](unsigned) { add_fifty(); });
    EXPECT_FALSE(one.next_report() || other.next_report());
    EXPECT_EQ(open()->last_number_of("source"), 200);
  }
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

TEST_F(Sqlite, AKilledOwnerLosesNoCommitAndLeavesNoPartOfOne) {
  constexpr std::uint32_t count = 1500;
  std::mt19937 random(3);
  std::uint32_t acknowledged = 0;
  for (unsigned life = 0; life < 24; ++life) {
    Child owner([&](auto& report) {
      const auto store = open();
      const TypeNumber type = store->attach(longer, {}).type;
      for (std::uint32_t value = store->last_number_of("source") + 1;; report(value++))
        store->commit(tallies<Longer>(type, count, value));
    });
    // The others are killed while they open the store, or make it.
    if (life % 3 == 2) acknowledged = owner.next_report().value();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (2000 * (life + 1))));
    owner.kill();
    while (const std::optional value = owner.next_report()) acknowledged = *value;
    const auto store = open();
    const std::uint32_t stored = store->last_number_of("source");
    ASSERT_TRUE(stored == acknowledged || stored == acknowledged + 1) << stored << " after " << acknowledged;
    const TypeContents contents = store->attach(longer, {});
    EXPECT_EQ(contents.grain_count, stored == 0 ? 0 : count);
    EXPECT_EQ(census_of(*store, contents.type), (stored == 0 ? Census() : Census{{stored, count}}));
    acknowledged = stored;
  }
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
