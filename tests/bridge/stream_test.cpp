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

/// The last argument is a buffer of `length` elements.
template <auto kernel, class... Arguments>
void expect_as_one_launch(const kw::LaunchShape& shape, std::size_t length, const Arguments&... arguments) {
  kw::Buffer whole{ascending(length)};
  kw::Buffer parts{ascending(length)};
  kw::Device("cpu").launch<kernel>(shape, arguments..., whole);
  EXPECT_GT(cpu_streamer(48).launch<kernel>(shape, arguments..., parts).micro_batches, 2U);
  EXPECT_EQ(parts.read(), whole.read());
}

TEST(Stream, GivesTheResultOfOneLaunch) {
  const kw::Buffer x{ascending(9000, 7)};
  expect_as_one_launch<steps::mix>({.items = 1001}, 1500, x);
  expect_as_one_launch<steps::copy_odd>({.items = 1001}, 1001, x);
  expect_as_one_launch<steps::add_at>({.items = 1001}, 1001, x, x);
  expect_as_one_launch<streamed::guarded>({.items = 1001}, 1001, 1001);
  expect_as_one_launch<streamed::sum_windows>({.items = 1001}, 1010, 8, 8, x);
  expect_as_one_launch<streamed::sum_windows>({.items = 1001}, 1001, 1, 100, x);
  expect_as_one_launch<streamed::fill_windows>({.items = 1001}, 5005, streamed::Window{5, 3});
  expect_as_one_launch<streamed::add_column>({.items = {13, 77}}, 13 * 77);
  expect_as_one_launch<streamed::add_left>({.items = {13, 77}}, 13 * 77, 13, x);
  expect_as_one_launch<streamed::sum_groups>({.items = 1001, .group = 32}, 32, x);

  kw::Buffer y{ascending(500)};
  cpu_streamer(48).launch<steps::mix>(500, y, y);
  EXPECT_EQ(y.read()[499], 499U * 4 + 1);
  cpu_streamer(48, {.first_item_parameter = "first"}).launch<streamed::number>(500, 9, y);
  EXPECT_EQ(y.read(), ascending(500, 9));
  EXPECT_EQ(cpu_streamer(48).launch<steps::stir>(0, 5, y).micro_batches, 0U);
}

TEST(Stream, RefusesWhatCuttingWouldChange) {
  const kw::Streamer streamer = cpu_streamer(16);
  kw::Buffer y{ascending(100)};
  const kw::Buffer x{ascending(100)};
  EXPECT_ERROR(streamer.launch<streamed::number>(100, 0, y), "batching_kernels.hpp:");
  EXPECT_ERROR(streamer.launch<streamed::add_size>(100, y), "stores a value that depends");
  EXPECT_ERROR(streamer.launch<streamed::add_items>(100, y), "stores a value that depends");
  EXPECT_ERROR(streamer.launch<streamed::guarded>(100, 99, y), "tests a condition that depends");
  EXPECT_ERROR(streamer.launch<streamed::cycle>(100, x, y), "indexes 'table', which is not divided");
  EXPECT_ERROR(streamer.launch<streamed::fill_windows>(30, streamed::Window{2, 3}, y), "another item");
  EXPECT_ERROR(streamer.launch<steps::count>(100, x, y), "writes to 'bins'");
  EXPECT_ERROR(streamer.launch<steps::mix>(99, y.view(1, 99), y), "'y' and 'x' overlap");
  EXPECT_ERROR(streamer.launch<streamed::sum_windows>(50, 1, 3, y, y), "overlap");
  EXPECT_ERROR(cpu_streamer(16, {.first_item_parameter = "y"}).launch<streamed::number>(100, 0, y),
               "no integer parameter");
  EXPECT_EQ(y.read(), ascending(100));
}

TEST(Stream, ReportsAKernelsErrorAsOneLaunchWould) {
  Values indices(1000);
  indices[700] = indices[900] = 44;
  const kw::Buffer bad{indices};
  kw::Buffer y{ascending(1000)};
  const auto expect_same_error = [&](const kw::Buffer<std::uint32_t>& given, std::size_t item) {
    const kw::Buffer<std::uint32_t> table(10);
    try {
      cpu_streamer(64).launch<steps::add_at>(1000, given, table, y);
      ADD_FAILURE();
    } catch (const kw::KernelError& error) {
      EXPECT_EQ(error.item()[0], item);
      EXPECT_EQ(error.what(),
                error_of([&] { kw::Device("cpu").launch<steps::add_at>(1000, given, table, y).wait(); }));
    }
  };
  expect_same_error(bad, 700);
  expect_same_error(bad.view(0, 333), 333);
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
  const MockDevice device({.memory = 16 << 10});
  kw::Buffer y{ascending(100000)};
  const kw::StreamResult result =
      kw::Streamer(bridge_over({device}, in_micro_batches(256))).launch<steps::stir>(100000, 5, y);
  EXPECT_EQ(y.read(), stirred_once(ascending(100000)));
  EXPECT_EQ(result.devices.at(0).items, 100000U);
  EXPECT_EQ(device.memory_statistics().bytes_uploaded, 400000U);
  EXPECT_ERROR(kw::Streamer(bridge_over({device}, in_micro_batches(8192))).launch<steps::stir>(100000, 5, y),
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
  const kw::StreamResult result =
      kw::Streamer(kw::Bridge(in_micro_batches(256, std::move(chain)))).launch<steps::stir>(30000, 5, y);
  EXPECT_EQ(y.read(), stirred_once(ascending(30000)));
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
