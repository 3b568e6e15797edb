// A silo with a store: commits, restarts, owners, changed structs and a full disk.
#include <atomic>
#include <future>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "../support/file_size_limit.hpp"
#include "ring_grains.hpp"
#include "support.hpp"

namespace silo_tests::durability {
namespace {

using enum kw::Delivery;

class Durability : public SiloTest {
 protected:
  /// It commits only when something asks for that.
  kw::SiloOptions stored(kw::StoreOptions store = {}, kw::SiloOptions options = {}) {
    store.file = file;
    store.checkpoint_interval = 1h;
    options.store = store;
    return watched(options);
  }

  void expect_stored(std::size_t count, std::uint64_t times) {
    const kw::Silo silo(on_cpu(), stored());
    expect_added(kw::Grains<Counter>(silo), count, times);
  }
};

TEST_F(Durability, ACheckpointWritesOnlyWhatChanged) {
  const kw::Silo silo(on_cpu(), stored());
  const kw::Grains<Counter> counters(silo);
  const kw::Producer producer = silo.producer("source");
  add_to_each(counters, 100, 0, producer.number(1));
  silo.flush();
  EXPECT_EQ(producer.last_durable(), 0U);
  silo.checkpoint();
  EXPECT_EQ(producer.last_durable(), 100U);
  add_to_each(counters, 3);
  add_to_each(counters, 3);
  silo.checkpoint();
  silo.checkpoint();
  EXPECT_EQ(counters.statistics().states_stored, 103U);
  EXPECT_TRUE(contains(silo.metrics(), R"(silo_commits_total{outcome="succeeded"} 2)"));
}

TEST_F(Durability, AnAbandonedSiloCommitsNothingMore) {
  const kw::Silo silo(on_cpu(), stored());
  const kw::Grains<Counter> counters(silo);
  add_to_each(counters, 10);
  silo.checkpoint();
  add_to_each(counters, 20);
  silo.flush();
  silo.abandon();
  EXPECT_THROW(add_to_each(counters, 1), kw::Error);
  silo.close();
  expect_stored(10, 1);
}

TEST_F(Durability, ChangesAreCommittedAfterTheInterval) {
  const kw::Silo silo(on_cpu(), {.store = {{.file = file, .checkpoint_interval = 1ms}}});
  const kw::Producer producer = silo.producer("source");
  kw::Grains<Counter>(silo).tell(1, Add{}, producer.number(9));
  EXPECT_TRUE(soon([&] { return producer.last_durable() == 9; }));
}

TEST_F(Durability, RepliesAndEventsComeBeforeOrAfterTheCommit) {
  std::uint64_t number = 0;
  for (const kw::Delivery replies : {before_commit, after_commit}) {
    for (const kw::Delivery events : {before_commit, after_commit}) {
      const kw::Silo silo(on_cpu(), stored({.replies = replies, .events = events}));
      const kw::Grains<Counter> counters(silo);
      const kw::Producer producer = silo.producer("source");
      std::uint64_t durable_at_event = 0;
      counters.subscribe<Total>(
          [&](std::uint64_t, const Total&) { durable_at_event = producer.last_durable(); });
      counters.ask(1, Add{}, producer.number(++number)).get();
      EXPECT_EQ(producer.last_durable() == number, replies == after_commit);
      counters.tell(1, Announce{}, producer.number(++number));
      silo.flush();
      EXPECT_EQ(durable_at_event == number, events == after_commit);
    }
  }
}

TEST_F(Durability, TimersWaitForStartAndForTheirType) {
  {
    const kw::Silo silo(on_cpu(), stored());
    kw::Grains<Counter>(silo).tell(5, AddLater{5, 10});
  }
  clock.set(1s);
  kw::Silo(on_cpu(), stored()).flush();
  for (const bool starts : {false, true}) {
    const kw::Silo silo(on_cpu(), stored());
    const kw::Grains<Counter> counters(silo);
    // This call passes the silo's thread, but does not start it.
    EXPECT_EQ(silo.producer("source").last_admitted(), 0U);
    EXPECT_EQ(counters.statistics().timers, 1U);
    if (!starts) continue;
    silo.start();
    EXPECT_TRUE(soon([&] { return counters.statistics().handled == 1; }));
  }
  expect_stored(1, 1);
}

TEST_F(Durability, TwoSilosRaceFiftyIncrementsEachToAColdKey) {
  in_threads(2, [&](unsigned) {
    const kw::Silo silo(on_cpu(), stored());
    const kw::Grains<Counter> counters(silo);
    for (int i = 0; i < 50; ++i) counters.tell(1, Add{1});
  });
  expect_stored(1, 100);
}

TEST_F(Durability, AnOwnedStoreIsRefusedOrWaitedFor) {
  const kw::Silo owner(on_cpu(), stored());
  EXPECT_THROW(kw::Silo(on_cpu(), stored({.when_owned = kw::WhenOwned::refuse, .owner_timeout = 1h})),
               kw::OwnershipError);
  EXPECT_THROW(kw::Silo(on_cpu(), stored({.owner_timeout = 5ms})), kw::OwnershipError);
  add_to_each(kw::Grains<Counter>(owner), 3);
  auto heir = std::async(std::launch::async, [&] { expect_stored(3, 1); });
  EXPECT_EQ(heir.wait_for(10ms), std::future_status::timeout);
  owner.close();
  heir.get();
}

TEST_F(Durability, ASiloThatWasTakenOverCommitsAndAcknowledgesNothing) {
  const kw::Silo old(on_cpu(), stored({.replies = after_commit, .events = after_commit}));
  const kw::Grains<Counter> stale(old);
  std::atomic<int> events = 0;
  stale.subscribe<Total>([&](std::uint64_t, const Total&) { ++events; });
  add_to_each(stale, 5);
  old.checkpoint();
  add_to_each(stale, 9, 0, old.producer("source").number(1));
  stale.tell(1, Announce{});
  {
    const kw::Silo heir(on_cpu(), stored({.when_owned = kw::WhenOwned::take_over}));
    add_to_each(kw::Grains<Counter>(heir), 5);
    EXPECT_THROW(stale.ask(1, Add{}).get(), kw::OwnershipError);
    EXPECT_THROW(stale.tell(1, Add{}), kw::OwnershipError);
    EXPECT_EQ(heir.producer("source").last_durable(), 0U);
  }
  EXPECT_THROW(old.close(), kw::OwnershipError);
  EXPECT_EQ(events, 0);
  expect_stored(5, 2);
}

TEST_F(Durability, AbandoningLeavesNoAskWaiting) {
  for (int life = 0; life < 20; ++life) {
    const kw::Silo silo(on_cpu());
    const kw::Grains<Counter> counters(silo);
    std::vector<kw::Answer<Total>> answers;
    auto asking = std::async(std::launch::async, [&] {
      while (true) answers.push_back(counters.ask(1, Get{}));
    });
    soon([&] { return counters.statistics().handled > 0; });
    silo.abandon();
    EXPECT_THROWS(Error, asking.get(), "abandoned");
    for (const kw::Answer<Total>& answer : answers) ASSERT_TRUE(answer.ready());
  }
}

TEST_F(Durability, ABroadcastGoesOnFromWhereACheckpointCutIt) {
  const auto broadcast_over_three_lives = [&]<class Grain>(std::type_identity<Grain>, const auto& key_of,
                                                           const auto& message, const auto& count_in) {
    constexpr std::size_t count = 60;
    for (const int life : {1, 2, 3}) {
      const kw::Silo silo(on_cpu(), stored({}, {.max_batch = 4}));
      // Each batch ends in an eviction, and so in a commit.
      const kw::Grains<Grain> grains(silo, {.max_active = 2});
      EXPECT_LE(grains.statistics().queued, 1U) << "the store has a message for each grain that is left";
      if (life == 1) {
        for (std::size_t i = 0; i < count; ++i) grains.tell(key_of(kw::routed_key(i, 1U << 30U)), message);
        grains.broadcast(message);
      }
      if (life == 3) {
        const std::map all = by_key(kw::snapshot(grains));
        EXPECT_EQ(all.size(), count);
        for (const auto& [key, grain] : all) EXPECT_EQ(count_in(grain), 2U);
        return;
      }
      silo.start();
      soon([&] {
        const kw::GrainStatistics now = grains.statistics();
        return now.handled >= (life == 1 ? count : 0) + 12 || now.queued == 0;
      });
      silo.abandon();
    }
  };
  broadcast_over_three_lives(
      std::type_identity<Counter>(), [](std::uint64_t number) { return number; }, Add{},
      [](const Counter& counter) { return counter.total.count; });
  broadcast_over_three_lives(
      std::type_identity<ring_tests::Dial>(),
      [](std::uint64_t number) { return ring_tests::Dial::Key("dial " + std::to_string(number)); },
      ring_tests::Stir{}, [](const ring_tests::Dial& dial) { return dial.count; });
}

TEST_F(Durability, StoredMessagesDoNotCrowdEachOtherOut) {
  {
    const kw::Silo silo(on_cpu(), stored({}, {.max_batch = 1}));
    const kw::Grains<Counter> counters(silo, {.max_active = 1});
    std::vector<std::uint64_t> keys(200);
    for (std::uint64_t i = 0; i < keys.size(); ++i) keys[i] = 2 * i;
    counters.tell_each(keys, std::vector(keys.size(), Hop{1}));
    soon([&] { return counters.statistics().evictions > 0; });
    silo.abandon();
  }
  const kw::Silo silo(on_cpu(), stored({}, {.max_in_flight = 100}));
  const kw::Grains<Counter> counters(silo);
  silo.flush();
  EXPECT_EQ(by_key(kw::snapshot(counters)).size(), 400U);
  EXPECT_TRUE(failures.all().empty());
}

TEST_F(Durability, AChangedStructIsRefusedByNameUnlessItMigrates) {
  {
    const kw::Silo silo(on_cpu(), stored());
    const kw::Grains<OldCounter> counters(silo);
    for (std::int32_t key = 0; key < 10; ++key) counters.tell(key, Add{key});
  }
  {
    const kw::Silo silo(on_cpu(), stored());
    EXPECT_THROWS(LayoutError, kw::Grains<Counter>{silo}, "counter");
    const auto refusing = [](const OldCounter&) -> Counter { throw std::runtime_error("not this one"); };
    EXPECT_THROW(kw::Grains<Counter>(silo, {.migrations = {kw::migration<OldCounter>(refusing)}}),
                 std::runtime_error);
    const auto widen = [](const OldCounter& old) {
      return Counter{.total = {old.count, static_cast<std::uint64_t>(old.sum)}};
    };
    add_to_each(kw::Grains<Counter>(silo, {.migrations = {kw::migration<OldCounter>(widen)}}), 10);
  }
  expect_stored(10, 2);
}

TEST_F(Durability, AFullDiskFailsCommitsAndLosesNothing) {
  {
    const kw::Silo silo(on_cpu(), watched({.store = {{file, 50ms, after_commit, after_commit}}}));
    const kw::Grains<Counter> counters(silo);
    const kw::Producer producer = silo.producer("source");
    std::atomic<int> events = 0;
    counters.subscribe<Total>([&](std::uint64_t, const Total&) { ++events; });
    add_to_each(counters, 500, 0, producer.number(1));
    silo.checkpoint();
    {
      const FileSizeLimit full(0);
      add_to_each(counters, 500, 0, producer.number(501));
      counters.tell(1, Announce{});
      EXPECT_THROWS(StoreError, silo.checkpoint(), file.string());
      add_to_each(counters, 500, 0, producer.number(1001));
      EXPECT_THROW(total_of(counters, 1), kw::StoreError);
      EXPECT_THROW(silo.flush(), kw::StoreError);
    }
    // Nobody has to ask for the next attempt.
    EXPECT_TRUE(soon([&] { return events == 1; }));
    EXPECT_TRUE(contains(failures.all().at(0).what, file.string()));
    silo.checkpoint();
    EXPECT_EQ(producer.last_durable(), 1500U);
  }
  expect_stored(500, 3);
}

TEST_F(Durability, AFullDiskStallsEvictionUntilThereIsRoom) {
  for (const bool has_store : {true, false}) {
    const kw::SiloOptions options{.stall_timeout = 10ms};
    const kw::Silo silo(on_cpu(), has_store ? stored({}, options) : options);
    const kw::Grains<Counter> counters(silo, {.max_active = 10});
    total_of(counters, 0);
    std::string error = "(no error)";
    std::int32_t count = 0;
    {
      const FileSizeLimit full(0);
      // Without a store, the first grains that leave are only in a cache.
      for (const std::int32_t step = has_store ? 50 : 20'000; error == "(no error)" && count < 50 * step;
           count += step) {
        add_to_each(counters, step, count);
        error = error_of<kw::StoreError>([&] { silo.flush(); });
      }
    }
    EXPECT_NE(error, "(no error)");
    EXPECT_TRUE(soon([&] { return error_of<kw::StoreError>([&] { silo.flush(); }) == "(no error)"; }));
    expect_added(counters, count, 1);
  }
}

TEST_F(Durability, ClosingWaitsForRoomOnTheDisk) {
  for (const auto patience : {5ms, 60'000ms}) {
    const kw::Silo silo(on_cpu(), stored({}, {.stall_timeout = patience}));
    const kw::Grains<Counter> counters(silo);
    add_to_each(counters, 50);
    silo.flush();
    std::future<void> closing;
    {
      const FileSizeLimit full(0);
      closing = std::async(std::launch::async, [&] { silo.close(); });
      soon([&] { return !contains(silo.metrics(), R"(silo_commits_total{outcome="failed"} 0)"); });
      if (patience < 1s) closing.wait();
    }
    EXPECT_EQ(error_of<kw::StoreError>([&] { closing.get(); }) == "(no error)", patience > 1s);
  }
  expect_stored(50, 1);
}

}  // namespace
}  // namespace silo_tests::durability
