// Where grains are: evicted or active, and on which device.
#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "../runtime/mock_device.hpp"
#include "bank_silo.hpp"
#include "bridge/steering.hpp"

namespace silo_tests::placement {
namespace {

using Shards = std::map<std::string, std::uint64_t>;

kw::Bridge over(const std::vector<kw::Device>& devices) { return kw::detail::bridge_over(devices, only({})); }

using Eviction = SiloTest;

TEST_F(Eviction, TakesIdleGrainsAndBringsThemBack) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Counter> counters(silo, {.idle_timeout = 16s});
  const kw::Grains<bank::Account> lasting(silo, {.idle_timeout = std::nullopt});
  lasting.tell(1, bank::Credit{});
  add_to_each(counters, 30);
  counters.tell(0, AddLater{0, 100'000});
  silo.flush();
  clock.set(15s);
  add_to_each(counters, 10, 30);
  silo.flush();
  EXPECT_EQ(counters.statistics().evicted, 0U);
  clock.set(18s);
  EXPECT_TRUE(soon([&] { return counters.statistics().evicted > 0; }));
  EXPECT_EQ(counters.statistics().active, 10U);
  expect_added(counters, 40, 1);
  EXPECT_EQ(total_of(counters, 7), (Total{1, 7}));
  EXPECT_EQ(counters.statistics().activations, 41U);
  clock.set(24h);
  silo.flush();
  EXPECT_EQ(total_of(counters, 0).count, 2U) << "its timer outlasts its eviction";
  EXPECT_EQ(lasting.statistics().evictions, 0U);
}

TEST_F(Eviction, KeepsTheNewestWithinMaxActive) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<Counter> counters(silo, {.max_active = 20});
  for (std::int32_t first = 0; first < 100; first += 5) {
    add_to_each(counters, 5, first);
    total_of(counters, 0);
    silo.flush();
    EXPECT_LE(counters.statistics().active, 20U);
  }
  EXPECT_EQ(counters.statistics().activations, 100U) << "key 0 was always among the newest";
  counters.broadcast(Hop{});
  for (const auto& [key, counter] : by_key(kw::snapshot(counters))) EXPECT_EQ(counter.total, (Total{2, key}));
}

TEST_F(Eviction, KeepsWithinMaxActiveMb) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<bank::Account> accounts(silo, {.max_active_mb = 1});
  std::vector<std::int64_t> keys((1 << 20) / sizeof(bank::Account) + 100);
  std::iota(keys.begin(), keys.end(), 0);
  accounts.tell_each(keys, std::vector<bank::Credit>(keys.size()));
  silo.flush();
  const kw::GrainStatistics statistics = accounts.statistics();
  EXPECT_LE(statistics.state_bytes, 1U << 20U);
  EXPECT_GT(statistics.state_bytes, 1U << 19U);
  EXPECT_EQ(statistics.active + statistics.evicted, keys.size());
}

TEST_F(Eviction, MakesRoomOnASmallDevice) {
  const MockDevice small({.memory = 64 << 10, .is_reluctant = false, .tells_memory = true});
  const kw::Silo silo(over({small}), {.max_batch = 16, .shards = 2});
  const kw::Grains<Counter> counters(silo);
  add_to_each(counters, 3000);
  expect_added(counters, 3000, 1);
  EXPECT_GT(counters.statistics().evicted, 0U);
  EXPECT_EQ(counters.statistics().shards, (Shards{{small.id(), 2}}));
}

TEST_F(Eviction, ResetsADeviceWhenItsLastGrainLeaves) {
  const MockDevice device({.is_reluctant = false});
  const kw::Silo silo(over({device}), watched());
  const kw::Grains<Counter> counters(silo, {.idle_timeout = 1s});
  const auto has_kernels = [&] { return device.reset(kw::ResetOptions::context()).kernels_dropped > 0; };
  total_of(counters, 1);
  EXPECT_TRUE(has_kernels());
  add_to_each(counters, 10);
  silo.flush();
  clock.set(2s);
  EXPECT_TRUE(soon([&] { return counters.statistics().active == 0; }));
  EXPECT_FALSE(has_kernels());
  EXPECT_EQ(counters.statistics().shards, Shards());
  expect_added(counters, 10, 1);
}

using Placing = SiloTest;

TEST_F(Placing, FollowsFreeMemory) {
  const MockDevice small({.memory = 100 << 20, .is_reluctant = false});
  const MockDevice large({.memory = 310 << 20, .is_reluctant = false});
  const kw::Silo silo(over({small, large}), {.shards = 8});
  const kw::Grains<Counter> counters(silo);
  add_to_each(counters, 200);
  expect_added(counters, 200, 1);
  EXPECT_EQ(counters.statistics().shards, (Shards{{small.id(), 2}, {large.id(), 6}}));
}

TEST_F(Placing, LeavesADeviceThatRunsOutOfMemory) {
  const MockDevice small({.memory = 16 << 10, .is_reluctant = false});
  const kw::Silo silo(over({small, kw::Device("cpu")}), {.max_batch = 16, .shards = 1});
  const kw::Grains<Counter> counters(silo);
  add_to_each(counters, 600);
  expect_added(counters, 600, 1);
  EXPECT_GT(small.launches_run(), 0U);
  EXPECT_EQ(counters.statistics().shards, (Shards{{"cpu:0", 1}}));
}

TEST_F(Placing, SurvivesAFailureOfAnyOneCommand) {
  for (const Operation operation : {Operation::upload, Operation::launch, Operation::download}) {
    for (unsigned after = 0; after < 12; after += 2) {
      SCOPED_TRACE(::testing::Message() << "operation " << static_cast<int>(operation) << " after " << after);
      const MockDevice device({.is_reluctant = false});
      const kw::Silo silo(over({device, kw::Device("cpu")}), {.shards = 1});
      const kw::Grains<Counter> counters(silo, {.max_active = 8});
      using enum kw::FailureClass;
      device.inject({operation, after % 4 == 0 ? device_lost : transient, after % 3 == 0, after / 2});
      for (std::uint64_t times = 1; times <= 3; ++times) {
        add_to_each(counters, 10);
        expect_added(counters, 10, times);
      }
    }
  }
}

TEST_F(Placing, AnEndlessHandlerFailsAloneUnderALaunchTimeout) {
  kw::BridgeOptions options = only({"cpu"});
  options.launch_timeout = 30ms;
  const kw::Silo silo(kw::Bridge(options), watched({.shards = 1}));
  const kw::Grains<Counter> counters(silo);
  counters.tell_each(std::array<std::uint64_t, 3>{1, 2, 2}, std::array{Spin{2}, Spin{~0ULL}, Spin{3}});
  silo.flush();
  ASSERT_EQ(failures.all().size(), 1U);
  EXPECT_EQ(failures.all()[0].key, "2");
  EXPECT_THROW(std::rethrow_exception(failures.all()[0].error), kw::TimeoutError);
  EXPECT_EQ(total_of(counters, 1).checksum, 1U);
  EXPECT_EQ(total_of(counters, 2).checksum, 2U);
}

using PortablePlacing = SiloTest;

TEST_F(PortablePlacing, NoMessageIsBlamedForADeviceThatKeepsHanging) {
  kw::BridgeOptions options = on_test_device();
  options.launch_timeout = 30ms;
  const kw::Silo silo{kw::Bridge(options), {.stall_timeout = 1min}};
  const kw::Grains<bank::Account> accounts(silo);
  const Faults faults(options.fallback_chain[0] + ":hang:1-4");
  EXPECT_EQ(accounts.ask(1, bank::Pay{.value = 5}).get(), 5U);
}

/// Pays each account until its shards are as wanted.
class DriversPlacing : public SiloTest {
 protected:
  void pay_until(const Shards& wanted) {
    EXPECT_TRUE(soon([&] {
      for (std::int64_t key = 0; key < 30; ++key) {
        const bank::Row row{.key = key, .pay = {.value = 7}};
        model.run(row);
        bank.accounts.tell(key, row.pay);
      }
      bank.silo.flush();
      return bank.accounts.statistics().shards == wanted;
    })) << ::testing::PrintToString(bank.accounts.statistics().shards);
    bank.expect_equal_to(model);
  }

  bank::Model model;
  bank::Bank bank{kw::Bridge(only({"opencl:0", "opencl:1", "cuda:0"})), {.shards = 4, .stall_timeout = 1min}};
};

TEST_F(DriversPlacing, ShardsSpreadMoveAndComeBack) {
  const kw::Device first("opencl:0");
  const kw::Device second("opencl:1");
  const kw::ResetOptions closing{.reset_type = kw::ResetType::full, .force = true, .reinitialize = false};
  pay_until({{"opencl:0", 2}, {"opencl:1", 2}});
  first.reset(closing);
  pay_until({{"opencl:1", 4}});
  first.initialize();
  pay_until({{"opencl:0", 2}, {"opencl:1", 2}});
  {
    const Faults faults("opencl:lost");
    pay_until({{"cuda:0", 4}});
  }
  EXPECT_GE(bank.accounts.statistics().shard_moves, 8U);
  pay_until({{"opencl:0", 2}, {"opencl:1", 2}});
}

}  // namespace
}  // namespace silo_tests::placement
