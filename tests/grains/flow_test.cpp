// The limits on batches and queues, and what a silo does at them.
#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "support.hpp"

namespace silo_tests::flow {
namespace {

using Flow = SiloTest;

/// No launch succeeds, so messages pile up.
constexpr const char* standstill = "cpu:transient";

TEST_F(Flow, BatchesAndShardsAreAsTheOptionsSay) {
  const auto statistics_with = [](const kw::SiloOptions& options) {
    const kw::Silo silo(on_cpu(), options);
    const kw::Grains<Counter> counters(silo);
    add_to_each(counters, 200);
    expect_added(counters, 200, 1);
    return counters.statistics();
  };
  EXPECT_EQ(statistics_with({.shards = 1}).batches, 1U);
  EXPECT_GE(statistics_with({.max_batch = 10, .shards = 1}).batches, 20U);
  EXPECT_EQ(statistics_with({.shards = 5}).shards, (std::map<std::string, std::uint64_t>{{"cpu:0", 5}}));
}

TEST_F(Flow, AHotKeyDoesNotStarveTheRest) {
  const kw::Silo silo(on_cpu(), {.max_turns = 4, .shards = 1});
  const kw::Grains<Counter> counters(silo);
  std::vector<std::uint64_t> heard;
  counters.subscribe<Total>([&](std::uint64_t key, const Total&) { heard.push_back(key); });
  std::vector<std::uint64_t> keys(200, 0);
  keys.push_back(1);
  counters.tell_each(keys, std::vector<Announce>(keys.size()));
  silo.flush();
  ASSERT_EQ(heard.size(), keys.size());
  EXPECT_LE(std::ranges::find(heard, 1) - heard.begin(), 4);
  EXPECT_GE(counters.statistics().batches, 50U);
}

TEST_F(Flow, AFullQueueRejectsAWholeColumn) {
  const kw::Silo silo(on_cpu(), {.max_queued = 10, .when_full = kw::WhenFull::reject, .stall_timeout = 1min});
  const kw::Grains<Counter> counters(silo);
  const kw::Producer producer = silo.producer("source");
  {
    const Faults faults(standstill);
    add_to_each(counters, 8, 0, producer.number(1));
    EXPECT_THROWS(QueueFullError, add_to_each(counters, 3, 8, producer.number(9)), "max_queued is 10");
    EXPECT_EQ(producer.last_admitted(), 8U);
    add_to_each(counters, 2, 8, producer.number(9));
    EXPECT_THROWS(QueueFullError, counters.ask(99, Get{}), "10 wait");
    EXPECT_EQ(counters.statistics().queued, 10U);
    EXPECT_EQ(counters.statistics().rejected, 4U);
  }
  silo.flush();
  add_to_each(counters, 10, 10);
  expect_added(counters, 20, 1);
}

TEST_F(Flow, AFullQueueBlocksUntilThereIsRoom) {
  const kw::Silo silo(on_cpu(), {.max_queued = 10, .stall_timeout = 1min});
  const kw::Grains<Counter> counters(silo);
  std::future<void> caller;
  {
    const Faults faults(standstill);
    caller = std::async(std::launch::async, [&] { add_to_each(counters, 100); });
    EXPECT_TRUE(soon([&] { return counters.statistics().queued > 0; }));
    EXPECT_EQ(caller.wait_for(20ms), std::future_status::timeout);
    EXPECT_LE(counters.statistics().queued, 10U);
  }
  caller.get();
  expect_added(counters, 100, 1);
}

TEST_F(Flow, ASlowSubscriberHoldsBackCallersAndTimers) {
  const kw::Silo silo(on_cpu(), watched({.when_full = kw::WhenFull::reject, .max_in_flight = 20}));
  const kw::Grains<Counter> counters(silo);
  std::promise<void> go_on;
  counters.subscribe<Total>(
      [gate = go_on.get_future().share()](std::uint64_t, const Total&) { gate.wait(); });
  counters.tell(0, AddLater{1, 5});
  std::size_t events = 0;
  while (events < 100 &&
         error_of<kw::QueueFullError>([&] { counters.ask(0, Announce{}).get(); }) == "(no error)")
    ++events;
  EXPECT_GE(events, 10U);
  EXPECT_LE(events, 11U);
  EXPECT_THROWS(QueueFullError, counters.tell(0, Add{}), "max_in_flight is 20");
  clock.set(1s);
  EXPECT_EQ(by_key(kw::snapshot(counters)).at(0).total.count, 0U);
  EXPECT_EQ(counters.statistics().timers, 1U);
  go_on.set_value();
  silo.flush();
  EXPECT_EQ(total_of(counters, 0), (Total{1, 1}));
}

TEST_F(Flow, AfterAFlushThereIsRoom) {
  const kw::Silo silo(on_cpu(), watched({.when_full = kw::WhenFull::reject, .max_in_flight = 2}));
  const kw::Grains<Counter> counters(silo);
  int events = 0;
  counters.subscribe<Total>([&](std::uint64_t, const Total&) { ++events; });
  for (int round = 1; round <= 100; ++round) {
    counters.tell(0, Announce{});
    silo.flush();
    ASSERT_EQ(events, round);
  }
}

TEST_F(Flow, ARunawayCascadeIsCutOffAtMaxInFlight) {
  const kw::Silo silo(on_cpu(), watched({.max_in_flight = 200, .max_batch = 16, .stall_timeout = 0s}));
  const kw::Grains<Counter> counters(silo);
  counters.tell(0, Bounce{3});
  ASSERT_TRUE(soon([&] { return counters.statistics().failed > 100; }));
  const kw::GrainStatistics statistics = counters.statistics();
  EXPECT_LE(statistics.queued, 200U + 16 * 3);
  EXPECT_EQ(statistics.sent, 3 * statistics.handled);
  static_cast<void>(error_of([&] { silo.close(); }));
  EXPECT_THROWS(QueueFullError, std::rethrow_exception(failures.all().at(0).error), "max_in_flight");
}

TEST_F(Flow, OthersAreServedBesideEndlessPingPong) {
  const kw::Silo silo(on_cpu(), {.stall_timeout = 20ms});
  const kw::Grains<Counter> counters(silo);
  counters.tell(0, Bounce{});
  counters.tell(2, Add{4});
  EXPECT_EQ(total_of(counters, 2), (Total{1, 4}));
  EXPECT_TRUE(soon([&] { return by_key(kw::snapshot(counters))[1].total.count > 5; }));
  EXPECT_ERROR(silo.close(), "kept sending; after stall_timeout, 1 message had not run");
}

TEST_F(Flow, PingPongGoesOnAfterARestart) {
  std::uint64_t turns = 0;
  for (int life = 0; life < 2; ++life) {
    const kw::Silo silo(on_cpu(), {.store = {{.file = file}}, .stall_timeout = 5ms});
    const kw::Grains<Counter> counters(silo);
    EXPECT_EQ(counters.statistics().queued, life == 0 ? 0U : 1U);
    if (life == 0) counters.tell(0, Bounce{});
    silo.checkpoint();
    EXPECT_TRUE(soon([&] { return counters.statistics().handled > 3; }));
    silo.close();
    turns += counters.statistics().handled;
  }
  const kw::Silo silo(on_cpu(), {.store = {{.file = file}}, .stall_timeout = 0s});
  const std::map all = by_key(kw::snapshot(kw::Grains<Counter>(silo)));
  EXPECT_GE(all.at(0).total.count + all.at(1).total.count, turns);
  EXPECT_LE(all.at(0).total.count - all.at(1).total.count, 1U);
}

TEST_F(Flow, CallsGiveUpAfterTheStallTimeoutButMessagesStay) {
  const kw::Silo silo(on_cpu(), {.max_queued = 1, .stall_timeout = 10ms});
  const kw::Grains<Counter> counters(silo);
  std::optional<Faults> faults(standstill);
  const kw::Answer answer = counters.ask(1, Add{5});
  EXPECT_THROWS(DeviceError, answer.get(), "injected fault");
  EXPECT_THROWS(DeviceError, counters.tell(1, Add{6}), "no device of the bridge can run");
  EXPECT_THROW(silo.flush(), kw::DeviceError);
  EXPECT_TRUE(contains(silo.metrics(), "silo_stalled 1"));
  EXPECT_FALSE(answer.ready());
  EXPECT_FALSE(answer.wait_for(1ms));
  faults.reset();
  ASSERT_TRUE(answer.wait_for(1min));
  answer.get();
  EXPECT_EQ(total_of(counters, 1), (Total{1, 5}));
  EXPECT_TRUE(contains(silo.metrics(), "silo_stalled 0"));
}

TEST_F(Flow, ClosingGivesUpWhenNoDeviceWorks) {
  const kw::Silo silo(on_cpu(), {.stall_timeout = 10ms});
  const kw::Grains<Counter> counters(silo);
  const Faults faults(standstill);
  const kw::Answer answer = counters.ask(1, Get{});
  EXPECT_THROWS(DeviceError, silo.close(), "injected fault");
  EXPECT_TRUE(answer.ready());
  EXPECT_THROWS(DeviceError, answer.get(), "injected fault");
}

}  // namespace
}  // namespace silo_tests::flow
