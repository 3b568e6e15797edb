// Calls, replies, events and failures.
#include <array>
#include <atomic>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "bank_silo.hpp"

namespace silo_tests::calls {
namespace {

using Calls = SiloTest;

TEST_F(Calls, ABadIndexFailsItsMessageAloneAndNamesTheLine) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Counter> counters(silo);
  counters.tell(1, Add{5});
  const kw::Answer bad = counters.ask(1, Mark{8});
  counters.tell_each(std::array<std::uint64_t, 3>{1, 2, 1}, std::array{Mark{-1}, Mark{0}, Mark{7}});
  silo.flush();
  EXPECT_THROWS(KernelError, bad.get(), "++marks[mark.index]");
  EXPECT_EQ(total_of(counters, 1), (Total{1, 6}));
  EXPECT_EQ(total_of(counters, 2), (Total{0, 1}));
  const std::vector heard = failures.all();
  ASSERT_EQ(heard.size(), 1U);
  EXPECT_EQ(heard[0].grain_name + " " + heard[0].key, "counter 1");
  EXPECT_TRUE(contains(heard[0].what, "grains.hpp:"));
  EXPECT_THROW(std::rethrow_exception(heard[0].error), kw::KernelError);
}

TEST_F(Calls, OnlyTheFirstFailuresArePrinted) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<Counter> counters(silo);
  ::testing::internal::CaptureStderr();
  counters.tell(0, Mark{9});
  silo.flush();
  for (int i = 0; i < 100; ++i) counters.tell(0, Mark{9});
  silo.flush();
  counters.tell(99, Mark{9});
  silo.flush();
  const std::string printed = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(contains(printed, R"(grain "counter" "0")"));
  EXPECT_FALSE(contains(printed, R"(grain "counter" "99")"));
  EXPECT_TRUE(contains(printed, "on_failure"));
}

TEST_F(Calls, FlushWaitsForSendsTimersAndEvents) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Counter> counters(silo);
  std::uint64_t announced = 0;
  counters.subscribe<Total>([&](std::uint64_t /*key*/, const Total& total) { announced += total.count; });
  counters.tell(0, Hop{99});
  counters.tell(0, AddLater{1, 10});
  silo.flush();
  clock.set(10ms);
  silo.flush();
  counters.broadcast(Announce{});
  silo.flush();
  EXPECT_EQ(announced, 101U);
}

TEST_F(Calls, AMessageToAnUnknownTypeIsReported) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<bank::Account> accounts(silo);
  accounts.tell(-4, bank::Pay{.branch = "north", .deed = bank::Deed::report});
  silo.flush();
  ASSERT_EQ(failures.all().size(), 1U);
  EXPECT_EQ(failures.all()[0].key, "-4");
  EXPECT_TRUE(contains(failures.all()[0].what, "a grain type that this silo does not have"));
}

TEST_F(Calls, BadOnesAreRefusedAndQueueNothing) {
  const kw::Silo silo(on_cpu());
  const kw::Silo other(on_cpu());
  const kw::Grains<Counter> counters(silo);
  const std::array<std::uint64_t, 2> keys{1, 2};
  const kw::Producer producer = silo.producer("source");
  EXPECT_ERROR(counters.tell_each(keys, std::array<Add, 3>{}), "2 keys 3 messages");
  EXPECT_ERROR(counters.tell(1, Add{}, other.producer("source").number(1)), "another silo");
  EXPECT_ERROR(counters.tell_each(keys, std::array<Add, 2>{}, producer.number(~std::uint64_t{0})), "64 bits");
  EXPECT_ERROR(producer.number(0), "start at 1");
  EXPECT_ERROR(silo.producer(""), "1 to 1024 bytes");
  EXPECT_ERROR(silo.checkpoint(), "no store");
  EXPECT_ERROR(kw::Grains<Counter>{silo}, R"(already has a grain type named "counter")");
  EXPECT_ERROR(kw::snapshots(counters, kw::Grains<Counter>(other)), "one silo");
  counters.tell_each(std::vector<std::uint64_t>(), std::vector<Add>(), producer.number(5));
  counters.broadcast(Add{});
  EXPECT_EQ(kw::snapshot(counters).keys.size(), 0U);
  EXPECT_EQ(producer.last_admitted(), 0U);
}

TEST_F(Calls, BadOptionsAreRefusedByName) {
  const auto open = [](const kw::SiloOptions& options) { const kw::Silo silo(on_cpu(), options); };
  EXPECT_ERROR(open({.max_queued = 0}), "max_queued");
  EXPECT_ERROR(open({.max_in_flight = -1}), "max_in_flight");
  EXPECT_ERROR(open({.max_batch = std::int64_t{1} << 40U}), "max_batch");
  EXPECT_ERROR(open({.max_turns = 0}), "max_turns");
  EXPECT_ERROR(open({.shards = 1 << 20}), "shards");
  EXPECT_ERROR(open({.stall_timeout = -1s}), "stall_timeout");
  EXPECT_ERROR(open({.store = kw::StoreOptions{}}), "file");
  EXPECT_ERROR(open({.store = {{.file = file, .checkpoint_interval = -1s}}}), "checkpoint_interval");
  EXPECT_ERROR(open({.store = {{.file = file, .owner_timeout = -1s}}}), "owner_timeout");
  EXPECT_THROWS(StoreError, open({.store = {{.file = folder.path()}}}), folder.path().string());
  const kw::Silo silo(on_cpu());
  EXPECT_ERROR(kw::Grains<Counter>(silo, {.idle_timeout = -1s}), "idle_timeout");
  EXPECT_ERROR(kw::Grains<Counter>(silo, {.max_active = 0}), "max_active");
  EXPECT_ERROR(kw::Grains<Counter>(silo, {.max_active_mb = -5}), "max_active_mb");
  EXPECT_EQ(total_of(kw::Grains<Counter>(silo), 1), Total{});
}

TEST_F(Calls, TheLargestOptionsWork) {
  constexpr auto for_ever = std::chrono::nanoseconds::max();
  constexpr std::int64_t most = std::int64_t{1} << 40U;
  const kw::Silo silo(on_cpu(),
                      {.store = {{.file = file, .checkpoint_interval = for_ever, .owner_timeout = for_ever}},
                       .max_queued = most,
                       .max_in_flight = most,
                       .max_batch = 1 << 24,
                       .max_turns = 1 << 24,
                       .shards = 1024,
                       .stall_timeout = for_ever});
  const kw::Grains<Counter> counters(silo,
                                     {.idle_timeout = for_ever, .max_active = most, .max_active_mb = most});
  add_to_each(counters, 20);
  expect_added(counters, 20, 1);
  EXPECT_EQ(counters.statistics().evictions, 0U);
  silo.close();
}

TEST_F(Calls, ANumberThatWasAdmittedIsIgnored) {
  const kw::Silo silo(on_cpu(), {.max_queued = 64});
  const kw::Grains<Counter> counters(silo);
  const kw::Producer producer = silo.producer("source");
  in_threads(2, [&](unsigned) { add_to_each(counters, 300, 0, silo.producer("source").number(11)); });
  add_to_each(counters, 200, 200, producer.number(211));
  counters.tell(7, Add{}, producer.number(3));
  counters.broadcast(Add{}, producer.number(410));
  EXPECT_THROWS(DuplicateError, counters.ask(7, Add{}, producer.number(410)).get(),
                R"(410 of producer "source")");
  add_to_each(counters, 1, 400, silo.producer("another").number(1));
  expect_added(counters, 401, 1);
  EXPECT_EQ(producer.last_admitted(), 410U);
  EXPECT_EQ(producer.last_durable(), 0U);
  EXPECT_EQ(counters.statistics().duplicates, 403U);
}

using Subscribers = SiloTest;

TEST_F(Subscribers, OneThatThrowsIsReportedAndTheOthersHearAll) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Counter> counters(silo);
  counters.ask(9, Announce{}).get();
  std::vector<std::uint64_t> keys;
  counters.subscribe<Total>([](std::uint64_t key, const Total&) {
    if (key == 1) throw std::runtime_error("no such luck");
  });
  counters.subscribe<Total>([&](std::uint64_t key, const Total&) { keys.push_back(key); });
  for (const std::uint64_t key : {1, 2}) counters.ask(key, Announce{}).get();
  silo.flush();
  EXPECT_EQ(keys, (std::vector<std::uint64_t>{1, 2}));
  ASSERT_EQ(failures.all().size(), 1U);
  EXPECT_EQ(failures.all()[0].key + " " + failures.all()[0].what, "1 no such luck");
}

TEST_F(Subscribers, MayCallTheirSiloButNotWaitForThemselves) {
  const kw::Silo silo(on_cpu(), watched({.store = {{.file = file}}, .max_queued = 1}));
  const kw::Grains<Counter> counters(silo);
  bool has_returned = false;
  counters.subscribe<Total>([&](std::uint64_t, const Total&) {
    add_to_each(counters, 50);
    EXPECT_EQ(total_of(counters, 49), (Total{1, 49}));
    expect_added(counters, 50, 1);
    silo.checkpoint();
    EXPECT_ERROR(silo.flush(), "a subscriber cannot flush");
    EXPECT_ERROR(silo.close(), "a subscriber cannot close");
    has_returned = true;
  });
  counters.tell(0, Announce{});
  silo.close();
  EXPECT_TRUE(has_returned);
}

TEST(GrainKeys, TextMustFit) {
  const std::string full(16, 'x');
  EXPECT_EQ(bank::Name(full).view(), full);
  EXPECT_ERROR(bank::Name(full + "y"), "has 17 bytes, but the grain's kw::StringKey holds 16");
  EXPECT_ERROR(bank::Name("seventeen bytes.."), "17 bytes");
  EXPECT_ERROR(bank::Name(std::string("a\0b", 3)), "zero byte");
  EXPECT_EQ(bank::Name("ab"), bank::Name(std::string("ab")));
  EXPECT_LT(bank::Name("ab"), bank::Name("abc"));
  EXPECT_LT(bank::Name("z"), bank::Name("ö"));
}

// Stored grains depend on these. They are SplitMix64's finaliser, and for text that of FNV-1a.
TEST(GrainKeys, RoutesNeverChange) {
  EXPECT_EQ(kw::routed_key(12345, 1'000'003), 471518U);
  EXPECT_EQ(kw::routed_key(-1, 1'000'003), 863163U);
  EXPECT_EQ(kw::routed_key(bank::Name("Köln"), 1'000'003), 684515U);
  EXPECT_EQ(kw::routed_key(kw::StringKey<64>("Köln"), 1'000'003), 684515U);
}

}  // namespace
}  // namespace silo_tests::calls
