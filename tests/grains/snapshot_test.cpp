// What a silo tells about its grains: snapshots, statistics and metrics.
#include <atomic>
#include <string>
#include <vector>

#include "bank_silo.hpp"

namespace silo_tests::snapshots {
namespace {

using namespace bank;
using Snapshots = SiloTest;

TEST_F(Snapshots, AnswerQueriesOverEvictedGrainsToo) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<OldCounter> counters(silo, {.max_active = 10});
  EXPECT_EQ(kw::snapshot(counters).query().count(), 0U);
  for (std::int32_t key = 0; key < 100; ++key) counters.tell(key, Add{-2 * key});
  const kw::Snapshot snapshot = kw::snapshot(counters);
  EXPECT_GE(counters.statistics().evicted, 90U);
  counters.broadcast(Add{1});
  silo.close();
  EXPECT_EQ(snapshot.query().count(), 100U);
  EXPECT_EQ(snapshot.query().select(kw::column<1>).sum(&OldCounter::sum), -9900);
}

TEST_F(Snapshots, HoldExactlyTheTurnsBeforeTheirStamps) {
  const kw::Silo silo(on_cpu(), {.max_queued = 30, .max_batch = 8, .shards = 3});
  const kw::Grains<Account> accounts(silo, {.max_active = 12});
  const kw::Grains<Branch> branches(silo);
  std::map<std::int64_t, std::map<kw::Stamp, std::uint64_t>> chains;
  accounts.subscribe<Receipt>(
      [&](std::int64_t key, const Receipt& receipt, kw::Stamp stamp) { chains[key][stamp] = receipt.chain; });
  std::vector<std::tuple<kw::Snapshot<Account>, kw::Snapshot<Branch>>> taken;
  {
    const std::jthread payer([&](const std::stop_token& stop) {
      for (std::uint32_t i = 0; !stop.stop_requested(); ++i) {
        accounts.tell(i % 20, Pay{.value = i, .deed = Deed::emit});
        // The chain of a new account is the value, which goes to a branch and from there to an account.
        accounts.tell(100 + std::int64_t{i}, Pay{.branch = "north", .value = 1, .deed = Deed::report});
      }
    });
    soon([&] { return accounts.statistics().handled > 20; });
    while (taken.size() < 8) taken.push_back(kw::snapshots(accounts, branches));
  }
  silo.flush();
  for (const auto& [of_accounts, of_branches] : taken) {
    EXPECT_EQ(of_accounts.stamp, of_branches.stamp);
    std::uint64_t paid = 0;
    std::uint64_t credited = 0;
    for (const auto& [key, account] : by_key(of_accounts)) {
      EXPECT_LT(account.causality.last, of_accounts.stamp);
      credited += account.books.credit - Books().credit;
      if (key >= 100) {
        ++paid;
        continue;
      }
      const auto later = chains[key].lower_bound(of_accounts.stamp);
      EXPECT_EQ(account.books.chains[0][0], later == chains[key].begin() ? 0 : std::prev(later)->second);
    }
    // Messages on their way are in no state, but none has arrived without having left.
    const Branch north = by_key(of_branches)["north"];
    EXPECT_LT(north.causality.last, of_branches.stamp);
    EXPECT_LE(north.reported, paid);
    EXPECT_LE(credited, north.reported);
  }
}

using Statistics = SiloTest;

TEST_F(Statistics, CountEachTypesMessagesAndAreInTheMetrics) {
  const kw::Silo silo(on_cpu(), watched({.shards = 1}));
  const kw::Grains<Counter> counters(silo);
  const kw::Grains<Branch> branches(silo);
  const kw::Producer producer = silo.producer("source");
  counters.tell(0, Hop{3}, producer.number(1));
  for (int i = 0; i < 2; ++i) counters.tell(0, Hop{3}, producer.number(1));
  counters.tell(0, Mark{8});
  counters.tell(0, AddLater{0, 5});
  silo.flush();
  counters.broadcast(Announce{});
  branches.tell("north", Note{});
  {
    const Faults faults("cpu:transient:1");
    counters.ask(0, Get{}).get();
  }
  silo.flush();

  const kw::GrainStatistics now = counters.statistics();
  EXPECT_EQ(std::tie(now.handled, now.failed, now.duplicates, now.rejected, now.queued),
            std::tuple(10U, 1U, 2U, 0U, 0U));
  EXPECT_EQ(std::tie(now.active, now.activations, now.sent, now.events, now.timers),
            std::tuple(4U, 4U, 3U, 4U, 1U));
  EXPECT_EQ(now.retries + branches.statistics().retries, 1U);
  EXPECT_EQ(now.state_bytes, 4 * sizeof(Counter));
  EXPECT_GT(now.overhead_bytes, 0U);

  const std::string metrics = silo.metrics();
  for (const char* line : {R"(kernway_grains{grain="counter",state="active"} 4)",
                           R"(kernway_grain_messages_total{grain="counter",outcome="handled"} 10)",
                           R"(kernway_grain_messages_total{grain="counter",outcome="duplicate"} 2)",
                           R"(kernway_grain_sent_messages_total{grain="counter"} 3)",
                           R"(kernway_grain_timers{grain="counter"} 1)",
                           R"(kernway_grain_shards{grain="counter",device="cpu:0"} 1)",
                           R"(kernway_grains{grain="branch \"o'\\\n}; --",state="active"} 1)"}) {
    EXPECT_TRUE(contains(metrics, "\n" + std::string(line) + "\n"));
  }
}

}  // namespace
}  // namespace silo_tests::snapshots
