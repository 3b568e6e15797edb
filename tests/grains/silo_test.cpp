#include <atomic>
#include <map>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/grains.hpp>
#include <kernway/runtime/faults.hpp>

#include "grains.hpp"

namespace grain_tests {
namespace {

using namespace std::chrono_literals;

kw::Bridge cpu_bridge() { return kw::Bridge({.default_backend = "cpu", .fallback_chain = {"cpu"}}); }

TEST(Silo, KeepsEachKeysOrderThroughEvictionsAndFaults) {
  kw::inject_faults("cpu:partial:3-4, cpu:transient:9, cpu:lost:20");
  const kw::Silo silo(cpu_bridge(), {.max_queued = 500, .max_batch = 200, .max_turns = 3});
  const kw::Grains<Counter> counters(silo, {.max_active = 40});
  std::vector<std::uint64_t> keys;
  std::vector<Add> adds;
  std::map<std::uint64_t, Total> expected;
  for (std::int32_t i = 0; i < 3000; ++i) {
    Total& total = expected[keys.emplace_back(i % 3 == 0 ? 7 : i * i % 101)];
    total = {total.count + 1,
             total.checksum * 31 + static_cast<std::uint64_t>(adds.emplace_back(Add{i - 50}).value)};
  }
  counters.tell_each(keys, adds);
  const kw::Snapshot snapshot = kw::snapshot(counters);
  EXPECT_EQ(snapshot.keys.size(), expected.size());
  for (const auto& [key, total] : expected) EXPECT_EQ(counters.ask(key, Get{}).get(), total) << key;
  EXPECT_GT(counters.statistics().evictions, 0U);
  EXPECT_GT(counters.statistics().retries, 0U);
  kw::inject_faults("");
}

TEST(Silo, ABadIndexFailsItsMessageAlone) {
  const kw::Silo silo(cpu_bridge());
  const kw::Grains<Counter> counters(silo);
  counters.tell(1, Add{5});
  const kw::Answer bad = counters.ask(1, Mark{8});
  EXPECT_EQ(counters.ask(1, Get{}).get(), (Total{1, 5}));
  EXPECT_THROW(bad.get(), kw::KernelError);
}

TEST(Silo, FlushWaitsForSendsTimersAndEvents) {
  std::atomic<std::int64_t> milliseconds = 0;
  const kw::Silo silo(cpu_bridge(), {.clock = [&] { return kw::Stamp::Time(milliseconds.load() * 1ms); }});
  const kw::Grains<Counter> counters(silo);
  std::uint64_t announced = 0;
  counters.subscribe<Total>([&](std::uint64_t /*key*/, const Total& total) { announced += total.count; });
  counters.tell(0, Hop{99});
  counters.tell(0, AddLater{1, 10});
  silo.flush();
  milliseconds = 10;
  silo.flush();
  counters.broadcast(Announce{});
  silo.flush();
  EXPECT_EQ(announced, 101U);
}

}  // namespace
}  // namespace grain_tests
