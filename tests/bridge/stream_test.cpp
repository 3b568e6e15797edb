#include "batching_support.hpp"

namespace {

kw::BridgeOptions in_micro_batches(std::int64_t items, std::vector<std::string> chain = {}) {
  kw::BridgeOptions options = chain_of(std::move(chain));
  options.default_micro_batch = items;
  return options;
}

kw::Streamer cpu_streamer(std::int64_t micro_batch, kw::StreamOptions options = {}) {
  return kw::Streamer(kw::Bridge(in_micro_batches(micro_batch, {"cpu"})), std::move(options));
}

Values stirred_once(Values values, std::size_t count = SIZE_MAX) {
  for (std::size_t i = 0; i < std::min(count, values.size()); ++i) values[i] = values[i] * 31 + 5;
  return values;
}

/// Compares streams on one provider with single launches on the CPU.
struct Comparison {
  explicit Comparison(const kw::BridgeOptions& options) : streamer(kw::Bridge(options)) {}

  /// The last argument is a buffer of `length` elements.
  template <auto kernel, class... Arguments>
  void expect_same(const kw::LaunchShape& shape, std::size_t length, const Arguments&... arguments) const {
    kw::Buffer whole{ascending(length)};
    kw::Buffer parts{ascending(length)};
    kw::Device("cpu").launch<kernel>(shape, arguments..., whole);
    const kw::StreamResult result = streamer.launch<kernel>(shape, arguments..., parts);
    EXPECT_GT(result.micro_batches, 2U);
    EXPECT_TRUE(result.detours.empty());
    EXPECT_EQ(parts.read(), whole.read());
  }

  void expect_same_positions() const {
    for (const kw::Extent items : {kw::Extent(1001), kw::Extent(13, 77), kw::Extent(1, 301),
                                   kw::Extent(70, 9), kw::Extent(5, 3, 29), kw::Extent(301, 1, 1)}) {
      expect_same<streamed::add_position>({.items = items}, items[0] * items[1] * items[2]);
    }
    expect_same<streamed::add_position>({.items = 1001, .group = 32}, 1001);
    expect_same<streamed::reverse_groups>({.items = 4096, .group = 32}, 4096);
    expect_same<streamed::guarded>({.items = 1001}, 300, 300);
  }

  void expect_same_errors() const {
    Values indices(1000);
    indices[700] = indices[900] = 44;
    const kw::Buffer bad{indices};
    const kw::Buffer<std::uint32_t> table(10);
    // The last two end inside a micro-batch, and where one begins.
    for (const auto& [length, item] : {std::pair{1000U, 700U}, {333, 333}, {48, 48}}) {
      const auto launch_on = [&, given = bad.view(0, length)](const auto& target) {
        kw::Buffer y{ascending(1000)};
        target.template launch<steps::add_at>(1000, given, table, y);
        static_cast<void>(y.read());
      };
      const std::string expected = error_of([&] { launch_on(kw::Device("cpu")); });
      EXPECT_NE(expected.find("(item " + std::to_string(item) + ")"), std::string::npos);
      EXPECT_EQ(error_of([&] { launch_on(streamer); }), expected);
    }
  }

  kw::Streamer streamer;
};

TEST(Stream, GivesTheResultOfOneLaunch) {
  const Comparison cpu(in_micro_batches(48, {"cpu"}));
  const kw::Buffer x{ascending(9000, 7)};
  cpu.expect_same<steps::mix>({.items = 1001}, 1500, x);
  cpu.expect_same<steps::copy_odd>({.items = 1001}, 1001, x);
  cpu.expect_same<steps::add_at>({.items = 1001}, 1001, x, x);
  cpu.expect_same<streamed::sum_windows>({.items = 1001}, 1010, 8, 8, x);
  cpu.expect_same<streamed::sum_windows>({.items = 1001}, 1001, 1, 100, x);
  cpu.expect_same<streamed::fill_windows>({.items = 1001}, 5005, streamed::Window{5, 3});
  cpu.expect_same<streamed::add_left>({.items = {13, 77}}, 13 * 77, 13, x);
  cpu.expect_same<streamed::sum_groups>({.items = 1001, .group = 32}, 32, x);
  cpu.expect_same<streamed::number>({.items = 1001}, 1001, 9);
  cpu.expect_same<streamed::collatz>({.items = 1001}, 1001);
  cpu.expect_same<streamed::add_sizes>({.items = 1001}, 1500);
  cpu.expect_same<streamed::cycle>({.items = 1001}, 1001, x.view(0, 7));
  cpu.expect_same<streamed::every_fourth>({.items = 1001}, 1001, x);
  cpu.expect_same<streamed::look_back>({.items = 1001}, 1001, x);

  kw::Buffer y{ascending(500)};
  cpu.streamer.launch<steps::mix>(500, y, y);
  EXPECT_EQ(y.read()[499], 499U * 4 + 1);
  EXPECT_EQ(cpu.streamer.launch<steps::stir>(0, 5, y).micro_batches, 0U);
}

TEST(Stream, ItemsKeepTheirPositions) {
  for (const std::int64_t items : {1, 37, 48, 64})
    Comparison(in_micro_batches(items, {"cpu"})).expect_same_positions();
}

TEST(Stream, ReportsAKernelsErrorAsOneLaunchWould) {
  Comparison(in_micro_batches(48, {"cpu"})).expect_same_errors();
}

TEST(DriversStream, ItemsKeepTheirPositionsAndErrors) {
  for (const char* provider : {"opencl", "cuda"}) {
    SCOPED_TRACE(provider);
    const Comparison comparison(in_micro_batches(48, {provider}));
    comparison.expect_same_positions();
    comparison.expect_same_errors();
  }
}

TEST(Stream, RefusesWhatCuttingWouldChange) {
  const kw::Streamer streamer = cpu_streamer(16);
  kw::Buffer y{ascending(100)};
  const kw::Buffer x{ascending(100)};
  EXPECT_ERROR(streamer.launch<streamed::fill_windows>(30, streamed::Window{2, 3}, y), "another item");
  EXPECT_ERROR(streamer.launch<streamed::fill_windows>(30, streamed::Window{-1, 1}, y),
               "batching_kernels.hpp:");
  EXPECT_ERROR(streamer.launch<steps::count>(100, x, y), "writes to 'bins'");
  EXPECT_ERROR(streamer.launch<streamed::take_address>(100, y), "the address of 'y'");
  EXPECT_ERROR(streamer.launch<steps::mix>(99, y.view(1, 99), y), "'y' and 'x' overlap");
  EXPECT_ERROR(streamer.launch<streamed::sum_windows>(50, 1, 3, y, y), "overlap");
  EXPECT_ERROR(streamer.launch<streamed::look_back>(100, y, y), "overlap");
  EXPECT_EQ(y.read(), ascending(100));
}

TEST(Stream, PassesOverADeviceThatRunsNoWindows) {
  const MockDevice plain({.runs_windows = false});
  const MockDevice able;
  kw::Buffer<std::uint32_t> y(500);
  EXPECT_ERROR(kw::Streamer(bridge_over({plain}, in_micro_batches(64))).launch<streamed::number>(500, 9, y),
               "cannot run a part of a launch");
  kw::Streamer(bridge_over({plain, able}, in_micro_batches(64))).launch<streamed::number>(500, 9, y);
  EXPECT_EQ(y.read(), ascending(500, 9));
  EXPECT_EQ(plain.launches_run(), 0U);
}

TEST(Stream, ProgressRisesInMultiplesOfDefaultMicroBatch) {
  std::vector<std::uint64_t> steps_done;
  const auto note = [&](const kw::StreamProgress& progress) {
    EXPECT_EQ(progress.total, 37000U);
    steps_done.push_back(progress.done);
  };
  kw::Buffer y{ascending(37000)};
  const kw::StreamResult result = cpu_streamer(37, {.on_progress = note}).launch<steps::stir>(37000, 5, y);
  EXPECT_GE(result.micro_batches, 7U);
  EXPECT_EQ(result.attempts, result.micro_batches);
  EXPECT_EQ(steps_done.front(), 0U);
  EXPECT_EQ(steps_done.back(), 37000U);
  EXPECT_EQ(std::ranges::adjacent_find(steps_done, std::greater_equal()), steps_done.end());
  for (const std::uint64_t done : steps_done) EXPECT_EQ(done % 37, 0U);
  EXPECT_EQ(cpu_streamer(37000).launch<steps::stir>(37000, 5, y).micro_batches, 1U);
}

TEST(Stream, AStopLeavesTheFirstItemsDone) {
  const MockDevice device;
  std::stop_source source;
  device.intercept(Operation::launch, [&] { source.request_stop(); });
  std::uint64_t done = 0;
  const kw::Streamer streamer(
      bridge_over({device}, in_micro_batches(10)),
      {.on_progress = [&](auto& progress) { done = progress.done; }, .stop = source.get_token()});
  kw::Buffer y{ascending(1000)};
  EXPECT_THROW(streamer.launch<steps::stir>(1000, 5, y), kw::CancelledError);
  EXPECT_GT(done, 0U);
  EXPECT_EQ(y.read(), stirred_once(ascending(1000), done));

  const auto give_up = [](const kw::StreamProgress& progress) {
    if (progress.done > 0) throw kw::Error("enough");
  };
  EXPECT_ERROR(cpu_streamer(10, {.on_progress = give_up}).launch<steps::stir>(1000, 5, y), "enough");
}

TEST(Stream, MayExceedTheDevicesMemory) {
  const MockDevice device({.memory = 32 << 10});
  kw::Buffer y{ascending(100000)};
  const kw::StreamResult result =
      kw::Streamer(bridge_over({device}, in_micro_batches(256))).launch<steps::stir>(100000, 5, y);
  EXPECT_EQ(y.read(), stirred_once(ascending(100000)));
  EXPECT_EQ(result.devices.at(0).items, 100000U);
  EXPECT_EQ(device.memory_statistics().bytes_uploaded, 400000U);
  EXPECT_ERROR(kw::Streamer(bridge_over({device}, in_micro_batches(16384))).launch<steps::stir>(100000, 5, y),
               "lower default_micro_batch");
}

TEST(Stream, UsesUpToMaxDevices) {
  for (const std::int64_t max_devices : {1, 2}) {
    const std::array<MockDevice, 3> devices;
    kw::BridgeOptions options = in_micro_batches(100);
    options.max_devices = max_devices;
    kw::Buffer y{ascending(5000)};
    kw::Streamer(bridge_over({devices.begin(), devices.end()}, options)).launch<steps::stir>(5000, 5, y);
    EXPECT_EQ(y.read(), stirred_once(ascending(5000)));
    EXPECT_GT(devices.at(max_devices - 1).launches_run(), 0U);
    EXPECT_EQ(devices.at(max_devices).launches_run(), 0U);
  }
}

TEST(Stream, ASlowDeviceGetsLittleOfTheJob) {
  const MockDevice slow;
  const MockDevice quick;
  const Gate gate;
  const std::function<void()> hold_up = [&] {
    slow.intercept(Operation::launch, hold_up);
    gate.pass();
  };
  slow.intercept(Operation::launch, hold_up);
  const auto open_at_the_end = [&](const kw::StreamProgress& progress) {
    if (progress.done >= 4000) gate.open();
  };
  kw::Buffer y{ascending(5000)};
  const kw::Streamer streamer(bridge_over({slow, quick}, in_micro_batches(100)),
                              {.on_progress = open_at_the_end});
  const kw::StreamResult result = streamer.launch<steps::stir>(5000, 5, y);
  EXPECT_EQ(y.read(), stirred_once(ascending(5000)));
  EXPECT_GT(quick.memory_statistics().bytes_uploaded, 3000U * 4);
  EXPECT_EQ(result.attempts, result.micro_batches);
}

void stream_through(const std::string& faults, std::vector<std::string> chain) {
  const FaultPlan plan(faults);
  kw::Buffer y{ascending(30000)};
  const kw::StreamResult result = kw::Streamer(kw::Bridge(in_micro_batches(256, std::move(chain))))
                                      .launch<streamed::add_position>(30000, y);
  Values expected = ascending(30000);
  for (std::uint32_t& value : expected) value += value * 30000 * 101 * 101;
  EXPECT_EQ(y.read(), expected);
  EXPECT_GT(result.attempts, result.micro_batches);
  EXPECT_FALSE(result.detours.empty());
}

TEST(Stream, AppliesEachItemOnceThroughFaults) {
  stream_through("cpu:partial:2-3,cpu:transient:6,cpu:oom:8", {"cpu"});
}

TEST(DriversStream, AppliesEachItemOnceThroughFaults) {
  stream_through("opencl:partial:2-3,opencl:oom:8", {"opencl"});
  stream_through("cuda:partial:1,cuda:transient:3-4,opencl:partial:2", {"cuda", "opencl"});
}

}  // namespace
