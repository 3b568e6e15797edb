#include <numeric>
#include <thread>

#include "kernels.hpp"
#include "support.hpp"

namespace cuda_tests {
namespace {

using test_driver::calls_of;
using Ints = std::vector<int>;

Ints counting(std::size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_F(Cuda, AnOlderCardHasSubgroupsAndBfloat16Too) {
  Rig rig(start({.architecture = 75}));
  const Binding values = rig.buffer({1, 2, 255, 4});
  rig.launch(rig.dispatch("sum_odd_ones", {4, 1, 1}, {values}, {4, 1, 1}));
  // The scan gives 256, 258, 514 and 518, and the last two are ties.
  EXPECT_EQ(rig.read(values), (Ints{256, 258, 512, 520}));
}

TEST_F(Cuda, AnUntimedLaunchRecordsFewEventsAndAllocatesNothing) {
  Rig rig(start());
  const Binding values = rig.buffer({0, 10});
  const Dispatch add = rig.dispatch("add", {2, 1, 1}, {rig.value(1), values});
  const auto records = calls_of("cuEventRecord"), allocations = calls_of("cuMemAlloc");
  for (int i = 0; i < 3200; ++i) rig.launch(add);
  EXPECT_EQ(calls_of("cuLaunchKernel"), 3200U);
  EXPECT_LE(calls_of("cuEventRecord") - records, 51U);
  EXPECT_EQ(calls_of("cuMemAlloc"), allocations);
  EXPECT_EQ(rig.read(values), (Ints{3200, 3210}));
  for (const Watcher& watcher : rig.watchers) ASSERT_EQ(watcher.endings, 1);
}

TEST_F(Cuda, PollingSeesWorkFinishOnlyOnceItHas) {
  Rig rig(start());
  const Ticket ticket = rig.launch(rig.dispatch("add", {1, 1, 1}, {rig.value(1), rig.buffer({0})}));
  EXPECT_LT(rig.queue->completed(), ticket);
  EXPECT_EQ(rig.watchers.back().endings, 0);
  while (rig.queue->completed() < ticket) {
  }
  EXPECT_EQ(test_driver::kernels_run(), 1U);
  EXPECT_EQ(rig.watchers.back().endings, 1);
}

TEST_F(Cuda, CopiesOfAnySizePassThroughTheStagingRing) {
  Rig rig(start());
  // Several times the ring, and no multiple of a piece.
  const Ints large = counting(5'000'003);
  const Binding buffer = rig.buffer(large);
  EXPECT_TRUE(rig.read(buffer) == large);

  // Many unfinished copies, whose sizes make the ring wrap at odd places.
  std::vector<Ints> parts(60);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i].resize(1 + i * 7001);
  Ticket last = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    last = rig.queue->download({buffer.place.memory, 4 * i}, std::as_writable_bytes(std::span(parts[i])),
                               rig.watcher());
  }
  rig.queue->wait(last);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    ASSERT_TRUE(std::ranges::equal(parts[i], std::span(large).subspan(i, parts[i].size()))) << i;
  }
}

TEST_F(Cuda, ClearsAndCopiesWithinAndBetweenDevices) {
  Provider& provider = start();
  Rig near(provider, 0), far(provider, 1);
  EXPECT_TRUE(near.executor->reaches(*far.executor));
  const Binding own = near.buffer({1, 2, 3, 4, 5}), other = far.buffer({6, 7, 8});
  const Memory memory = own.place.memory;
  near.queue->copy(*near.executor, {memory, 16}, {memory, 0}, 4, near.watcher());
  near.queue->copy(*far.executor, {other.place.memory, 4}, {memory, 4}, 8, near.watcher());
  near.queue->clear({memory, 16}, 4, near.watcher());
  EXPECT_EQ(near.read(own), (Ints{5, 7, 8, 4, 0}));

  // A second queue finds peer access already enabled.
  const std::unique_ptr<Queue> second = near.executor->create_queue(false);
  second->wait(second->copy(*far.executor, other.place, own.place, 4, near.watcher()));
  EXPECT_EQ(near.read(own)[0], 6);
}

TEST_F(Cuda, AQueueFollowsAnotherWithoutBlockingTheHost) {
  Rig rig(start());
  const std::unique_ptr<Queue> second = rig.executor->create_queue(false);
  const Binding from = rig.buffer({1}), to = rig.buffer({0});
  second->follow(*rig.queue, rig.launch(rig.dispatch("add", {1, 1, 1}, {rig.value(20), from})));
  EXPECT_EQ(test_driver::kernels_run(), 0U);
  second->wait(second->launch(rig.dispatch("twice", {1, 1, 1}, {from, to}), rig.watcher()));
  EXPECT_EQ(rig.read(to), Ints{42});
}

TEST_F(Cuda, AFaultBelongsToItsOwnLaunchWhenReportsAreReused) {
  Rig rig(start());
  const Binding values = rig.buffer({0, 0, 0});
  const Dispatch good = rig.dispatch("add", {3, 1, 1}, {rig.value(1), values});
  const Dispatch bad = rig.dispatch("add", {9, 1, 1}, {rig.value(1), values});
  const std::size_t first = rig.watchers.size();
  for (int i = 0; i < 2500; ++i) rig.launch(i % 500 == 7 ? bad : good);
  rig.read(values);
  for (int i = 0; i < 2500; ++i) {
    const std::optional<Fault>& fault = rig.watchers[first + i].outcome.fault;
    ASSERT_EQ(fault.has_value(), i % 500 == 7) << i;
    if (fault) {
      EXPECT_EQ(std::tuple(fault->index, fault->count, fault->item), std::tuple(3, 3, Size3{3, 0, 0}));
    }
  }
}

TEST_F(Cuda, EachLaunchGetsItsOwnPrintsAndLargeArguments) {
  Rig rig(start());
  const Binding sums = rig.buffer({0, 0, 0});
  const std::size_t first = rig.watchers.size();
  for (int i = 1; i <= 3; ++i) {
    Table table{};
    std::iota(std::begin(table.entries), std::end(table.entries), i * 10000);
    rig.launch(rig.dispatch("look_up", {3, 1, 1}, {rig.value(table), sums}));
    rig.launch(rig.dispatch("say", {2, 1, 1}, {rig.value(10 * i)}));
  }
  EXPECT_EQ(rig.read(sums), (Ints{62997, 65997, 68997}));
  for (std::uint64_t i = 1; i <= 3; ++i) {
    std::vector printed = rig.watchers[first + 2 * i - 1].printed;
    std::ranges::sort(printed);
    EXPECT_EQ(printed, (std::vector{10 * i, 10 * i + 1}));
  }
}

TEST_F(Cuda, AGridPastTheLimitsRunsInPieces) {
  Rig rig(start({.largest_grid_x = 3, .largest_grid_y_and_z = 2}));
  const Binding places = rig.buffer(Ints(15 * 9 * 5));
  rig.launch(rig.dispatch("number", {15, 9, 5}, {places}, {2, 2, 2}));
  EXPECT_EQ(rig.read(places), counting(places.length));
  EXPECT_EQ(calls_of("cuLaunchKernel"), 3U * 3 * 2);
}

TEST_F(Cuda, OnlyASmallGridGets32BitPositions) {
  Rig rig(start());
  const std::vector<Binding> arguments{rig.value(0), rig.buffer({0})};
  const auto builds_after = [&](Size3 items) {
    rig.executor->prepare(rig.dispatch("add", items, arguments, {100, 1, 1}));
    return calls_of("cuModuleLoadData");
  };
  EXPECT_EQ(builds_after({4'294'967'100, 65535, 1}), 1U);
  EXPECT_EQ(builds_after({1, 1, 1}), 1U);
  EXPECT_EQ(builds_after({4'294'967'201, 1, 1}), 2U) << "the last group's positions pass 2^32";
}

TEST_F(Cuda, AKernelOptsInToAllSharedMemory) {
  Rig rig(start());
  const std::uint64_t bytes = rig.executor->limits().shared_bytes;
  EXPECT_GT(bytes, 226U << 10);
  const Binding values = rig.buffer({1, 2, 3, 4});
  const std::vector arguments{rig.value(bytes / 4), values};
  rig.launch(rig.dispatch("mirror", {4, 1, 1}, arguments, {4, 1, 1}, bytes));
  EXPECT_EQ(rig.read(values), (Ints{4, 3, 2, 1}));
  EXPECT_VERDICT(rig.launch(rig.dispatch("mirror", {4, 1, 1}, arguments, {4, 1, 1}, bytes + 1)),
                 "unsupported: cuda:0 cannot run kernel 'mirror'");
}

TEST_F(Cuda, AKernelWithManyRegistersStillRunsInLargeGroups) {
  Rig rig(start({.registers = 200}));
  const Binding values = rig.buffer(counting(1000));
  rig.launch(rig.dispatch("add", {1000, 1, 1}, {rig.value(1), values}, {1000, 1, 1}));
  EXPECT_EQ(calls_of("cuModuleLoadData"), 1U) << "a kernel that cannot see its group gets a smaller one";
  rig.launch(
      rig.dispatch("mirror", {1000, 1, 1}, {rig.value(std::size_t{1000}), values}, {1000, 1, 1}, 4000));
  const Ints result = rig.read(values);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(result[i], 1000 - i);
}

TEST_F(Cuda, AGroupThatNoBuildFitsIsRefused) {
  Rig rig(start({.registers = 200, .least_registers = 100}));
  EXPECT_VERDICT(rig.launch(rig.dispatch("mirror", {1, 1, 1}, {rig.value(std::size_t{1}), rig.buffer({0})},
                                         {1024, 1, 1})),
                 "unsupported: cuda:0 cannot run kernel 'mirror': its group has 1024 items, but at 100 "
                 "registers each the "
                 "device allows 512");
}

TEST_F(Cuda, ATimedQueueMeasuresEachCommandOnTheDevice) {
  Rig rig(start(), 0, true);
  const Binding values = rig.buffer(Ints(200'000));
  const Dispatch add = rig.dispatch("add", {200'000, 1, 1}, {rig.value(1), values});
  const Ticket ticket = rig.launch(add);
  // The test driver starts work only when it is waited for, so the host's clock would count this too.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const auto before = std::chrono::steady_clock::now();
  rig.queue->wait(ticket);
  EXPECT_LE(rig.watchers.back().outcome.duration, std::chrono::steady_clock::now() - before);
  EXPECT_GT(rig.watchers.back().outcome.duration, std::chrono::microseconds(100));

  const std::unique_ptr<Recording> recording = rig.executor->record(std::vector{add, add});
  rig.queue->wait(rig.replay(*recording, 2));
  EXPECT_GT(rig.watchers.back().outcome.duration, std::chrono::microseconds(100));
  EXPECT_EQ(rig.read(values).back(), 3);
}

TEST_F(Cuda, ARecordingReplaysAsOneGraph) {
  Rig rig(start({.largest_grid_x = 1}));
  const Binding from = rig.buffer({0, 0, 0}), to = rig.buffer({0, 0, 0});
  Table table{};
  table.entries[1999] = 100;
  const std::unique_ptr<Recording> recording = rig.executor->record(std::vector{
      rig.dispatch("add", {3, 1, 1}, {rig.value(1), from}, {1, 1, 1}),
      rig.dispatch("add", {0, 1, 1}, {rig.value(9), from}), rig.dispatch("twice", {3, 1, 1}, {from, to}),
      rig.dispatch("look_up", {3, 1, 1}, {rig.value(table), to})});
  const auto allocations = calls_of("cuMemAlloc");
  for (int i = 0; i < 10; ++i) rig.replay(*recording, 4);
  EXPECT_EQ(rig.read(to), (Ints{20, 120, 20}));
  EXPECT_EQ(calls_of("cuGraphLaunch"), 10U);
  EXPECT_EQ(calls_of("cuLaunchKernel"), 0U);
  EXPECT_EQ(calls_of("cuMemAlloc"), allocations);
  EXPECT_EQ(rig.executor->record(std::vector{rig.dispatch("say", {1, 1, 1}, {rig.value(0)})}), nullptr);
}

TEST_F(Cuda, AFaultBelongsToItsOwnReplay) {
  Rig rig(start());
  const Binding cursor = rig.buffer({0}), trail = rig.buffer({0, 0, 0, 0});
  const std::unique_ptr<Recording> recording =
      rig.executor->record(std::vector{rig.dispatch("walk", {1, 1, 1}, {cursor, trail}),
                                       rig.dispatch("add", {1, 1, 1}, {rig.value(0), trail})});
  const std::size_t first = rig.watchers.size();
  for (int i = 0; i < 22; ++i) rig.replay(*recording, 2);
  EXPECT_EQ(rig.read(trail), (Ints{20, 21, 17, 18}));
  for (int i = 0; i < 44; ++i) ASSERT_EQ(rig.watchers[first + i].outcome.fault.has_value(), i % 10 == 8) << i;
}

TEST_F(Cuda, ThreadsWaitAndPollWhileAnotherLaunches) {
  Rig rig(start());
  const Binding values = rig.buffer({0});
  const Dispatch add = rig.dispatch("add", {1, 1, 1}, {rig.value(1), values});
  std::atomic<Ticket> newest = 0;
  {
    std::vector<std::jthread> threads;
    for (const bool polls : {false, false, true}) {
      threads.emplace_back([&, polls](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::yield()) {
          const Ticket ticket = newest;
          if (!polls) rig.queue->wait(ticket);
          EXPECT_GE(rig.queue->completed(), polls ? 0 : ticket);
        }
      });
    }
    for (int i = 0; i < 2000; ++i) newest = rig.launch(add);
  }
  EXPECT_EQ(rig.read(values), Ints{2000});
  for (const Watcher& watcher : rig.watchers) ASSERT_EQ(watcher.endings, 1);
}

}  // namespace
}  // namespace cuda_tests
