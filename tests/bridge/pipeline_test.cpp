#include "batching_support.hpp"

namespace {

TEST(Pipeline, KeepsOrderAndBuffersOnTheDeviceWhileItemsFail) {
  const MockDevice device;
  const kw::Bridge bridge = bridge_over({device});
  const auto pipeline = kw::Pipeline<std::uint32_t>()
                            .then([](std::uint32_t first) {
                              if (first == 2) throw std::out_of_range("no second");
                              return kw::Buffer{ascending(4, first)};
                            })
                            .then_launch<served::square>(bridge, kw::slot::input)
                            .then_launch<served::look_up>(bridge, kw::slot::input,
                                                          kw::Buffer<float>(50, 2.0F), 3, kw::slot::output)
                            .then([](const kw::Buffer<float>& found) { return found.read()[3]; });
  std::vector<std::future<float>> outcomes;
  for (const std::uint32_t first : {0, 2, 5, 3}) outcomes.push_back(pipeline.submit(first));
  EXPECT_EQ(outcomes[3].get(), 6.0F);
  for (const int earlier : {0, 1, 2})
    EXPECT_EQ(outcomes[earlier].wait_for(std::chrono::seconds(0)), std::future_status::ready);
  EXPECT_EQ(outcomes[0].get(), 6.0F);
  EXPECT_THROW(outcomes[1].get(), std::out_of_range);
  EXPECT_ERROR(outcomes[2].get(), "table[64]");
  EXPECT_EQ(device.memory_statistics().bytes_downloaded, 2 * 4 * sizeof(float));
  EXPECT_NO_THROW(bridge.synchronize());
}

TEST(Pipeline, ABatcherMergesTheItemsInFlight) {
  kw::BridgeOptions options = chain_of({"cpu"});
  options.batch_size = 20;
  const auto batcher = kw::make_batcher<served::square>(
      kw::Bridge(options), {.max_delay = std::chrono::hours(1)}, kw::slot::input);
  Values seen;
  {
    const auto pipeline =
        kw::Pipeline<Values>({.max_queued = 1}).then(batcher).then([&](const Values& values) {
          seen.push_back(values[0]);
        });
    for (std::uint32_t i = 0; i < 40; ++i) pipeline.submit({i});
  }
  ASSERT_EQ(seen.size(), 40U);
  for (std::uint32_t i = 0; i < 40; ++i) EXPECT_EQ(seen[i], i * i);
  EXPECT_EQ(batcher.statistics().launches, 2U);
}

TEST(Pipeline, ASlowStageHoldsBackTheSubmitterUntilItIsCancelled) {
  const Gate gate;
  const auto pipeline = kw::Pipeline<std::unique_ptr<int>>({.max_queued = 2})
                            .then([](std::unique_ptr<int> number) { return *number; })
                            .then([gate](int number) {
                              gate.pass();
                              return number;
                            });
  std::vector<std::future<int>> outcomes;
  std::atomic<int> admitted = 0;
  std::jthread submitter([&] {
    for (int i = 0; i < 10; ++i, ++admitted) outcomes.push_back(pipeline.submit(std::make_unique<int>(i)));
  });
  // One in each stage, and two ahead of each.
  gate.wait_for_arrival();
  await([&] { return admitted >= 6; });
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_EQ(admitted, 6);
  pipeline.cancel();
  submitter.join();
  gate.open();
  EXPECT_EQ(outcomes[0].get(), 0);
  for (int i = 1; i < 10; ++i) EXPECT_ERROR(outcomes[i].get(), i < 6 ? "was cancelled" : "is closed");
}

TEST(Pipeline, RefusesMisuse) {
  const auto same = [](int number) { return number; };
  EXPECT_ERROR(kw::Pipeline<int>({.max_queued = 0}), "max_queued");
  EXPECT_ERROR(kw::Pipeline<int>().submit(1), "needs a stage");
  auto used = kw::Pipeline<int>().then(same);
  EXPECT_EQ(used.submit(1).get(), 1);
  EXPECT_ERROR(std::move(used).then(same), "cannot get more stages");
}

}  // namespace
