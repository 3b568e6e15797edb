// Stamps, timers and vector clocks.
#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "bank_silo.hpp"

namespace silo_tests::timing {
namespace {

using Stamps = SiloTest;

kw::Stamp stamp_of_a_turn(const kw::Silo& silo) {
  const kw::Grains<bank::Account> accounts(silo);
  accounts.tell(1, bank::Credit{});
  const bank::Causality causality = by_key(kw::snapshot(accounts)).at(1).causality;
  EXPECT_EQ(causality.breaches, 0U);
  return causality.last;
}

TEST_F(Stamps, FollowTheClockButNeverGoBack) {
  const kw::Silo silo(on_cpu(), watched());
  clock.set(1h);
  const kw::Stamp before = silo.now();
  EXPECT_EQ(before.time(), SetClock::start + 1h);
  clock.set(0s);
  const kw::Stamp turn = stamp_of_a_turn(silo);
  EXPECT_GT(turn, before);
  EXPECT_LT(turn.time(), before.time() + 1ms);
  EXPECT_GT(silo.now(), turn);
}

TEST_F(Stamps, RiseAcrossARestartWithAnEarlierClock) {
  const auto open = [&] { return kw::Silo(on_cpu(), watched({.store = {{.file = file}}})); };
  clock.set(1h);
  const kw::Stamp first = stamp_of_a_turn(open());
  clock.set(0s);
  EXPECT_GT(stamp_of_a_turn(open()), first);
}

TEST_F(Stamps, PassThoseFromElsewhereUnlessTheyAreFarAhead) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Stamp ahead = kw::Stamp::at(SetClock::start + 59s);
  silo.observe(ahead);
  silo.observe({});
  EXPECT_ERROR(silo.observe(kw::Stamp::at(SetClock::start + 1h)), "3600 s ahead");
  const kw::Stamp turn = stamp_of_a_turn(silo);
  EXPECT_GT(turn, ahead);
  EXPECT_LT(turn.time(), SetClock::start + 60s);
}

using Timers = SiloTest;

TEST_F(Timers, FireWhenDueAndReplaceEachOther) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Counter> counters(silo);
  counters.tell_each(std::array<std::uint64_t, 5>{1, 1, 2, 2, 3},
                     std::array<AddLater, 5>{{{1, 10}, {2, 30}, {3, 30}, {4, 10}, {5, -10}}});
  const auto checksums_at = [&](std::chrono::microseconds time) {
    silo.flush();
    clock.set(time);
    silo.flush();
    return std::array{total_of(counters, 1).checksum, total_of(counters, 2).checksum,
                      total_of(counters, 3).checksum};
  };
  using Checksums = std::array<std::uint64_t, 3>;
  EXPECT_EQ(checksums_at(9999us), (Checksums{0, 0, 5}));
  EXPECT_EQ(checksums_at(10ms), (Checksums{0, 4, 5}));
  EXPECT_EQ(checksums_at(1h), (Checksums{2, 4, 5}));
  EXPECT_EQ(counters.statistics().timers, 0U);
}

TEST_F(Timers, ManyFireOnceEachThroughCheckpoints) {
  constexpr std::int32_t count = 3000;
  const kw::SiloOptions options = watched({.store = {{.file = file}}, .max_batch = 500});
  std::vector<std::uint64_t> keys;
  std::vector<AddLater> laters;
  for (std::int32_t key = 0; key < count; ++key) {
    keys.push_back(key);
    laters.push_back({key, key % 10 == 0 ? 20 : 10});
  }
  for (const auto time : {10ms, 20ms}) {
    const kw::Silo silo(on_cpu(), options);
    const kw::Grains<Counter> counters(silo);
    if (time == 10ms) counters.tell_each(keys, laters);
    silo.checkpoint();
    clock.set(time);
    silo.flush();
    EXPECT_EQ(counters.statistics().timers, time == 10ms ? count / 10U : 0U);
    if (time == 20ms) expect_added(counters, count, 1);
  }
}

TEST_F(Timers, FireOnTheSystemsClockWithNobodyAsking) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<Counter> counters(silo);
  const auto start = std::chrono::system_clock::now();
  counters.tell(1, AddLater{1, 15});
  EXPECT_TRUE(soon([&] { return counters.statistics().handled == 2; }));
  EXPECT_GE(std::chrono::system_clock::now() - start, 14ms);
}

TEST(VectorClocks, AgreeWithTheSetsOfEarlierEvents) {
  struct Event {
    kw::VectorClock<4> clock;
    std::set<std::size_t> history;
  };
  bank::Dice dice(1);
  std::array<Event, 4> latest;
  std::vector<Event> events;
  while (events.size() < 60) {
    const std::size_t participant = dice.below(latest.size());
    Event& event = latest.at(participant);
    if (!events.empty() && dice.one_in(2)) {
      const Event& received = events[dice.below(events.size())];
      event.clock.merge(received.clock);
      event.history.insert(received.history.begin(), received.history.end());
    }
    event.clock.tick(participant);
    event.history.insert(events.size());
    events.push_back(event);
  }
  for (std::size_t one = 0; one < events.size(); ++one) {
    for (std::size_t other = 0; other < events.size(); ++other) {
      const bool leads_to = events[other].history.contains(one);
      const bool follows = events[one].history.contains(other);
      ASSERT_EQ(events[one].clock <= events[other].clock, leads_to);
      ASSERT_EQ(events[one].clock == events[other].clock, one == other);
      ASSERT_EQ(events[one].clock.is_concurrent_with(events[other].clock), !leads_to && !follows);
    }
  }
}

}  // namespace
}  // namespace silo_tests::timing
