// A launch takes effect exactly once, whatever its device does.
#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "bridge/steering.hpp"
#include "faulty_bridge.hpp"
#include "runtime/access.hpp"
#include "runtime/device_state.hpp"

namespace {

class Recovery : public FaultyBridge, public ::testing::WithParamInterface<bool> {
 protected:
  /// The CPU works on the host's copy of a buffer. In a worker it has its own, as a GPU has.
  static kw::BridgeOptions options() {
    kw::BridgeOptions options = chain_of({"cpu"});
    options.provider_options["cpu"].isolate = GetParam();
    return options;
  }

  kw::Bridge bridge{options()};
  Words expected = counting(1000);
  kw::Buffer<std::uint32_t> y{expected};

  kw::Event stir(const kw::Bridge& on, std::uint32_t salt) {
    expected = stirred(expected, salt);
    return on.launch<steps::stir>(y.size(), salt, y);
  }
};

INSTANTIATE_TEST_SUITE_P(, Recovery, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "isolated" : "in_process"; });

TEST_P(Recovery, AnInPlaceLaunchAppliesOnceThroughEachKindOfFault) {
  for (const std::string kind : {"transient", "partial", "oom", "lost", "crash"}) {
    SCOPED_TRACE(kind);
    kw::inject_faults("cpu:" + kind + ":1-2");
    const kw::LaunchReport report = stir(bridge, 5).report();
    EXPECT_EQ(y.read(), expected);
    EXPECT_FALSE(report.error);
    EXPECT_EQ(report.device, "cpu:0");
    EXPECT_EQ(report.attempts, 3);
    EXPECT_EQ(std::ranges::count(report.detours, true, &kw::Detour::was_attempted), 2);
  }
}

TEST_P(Recovery, ReadingRecoversAChainThatNobodyWaitedFor) {
  for (const char* plan :
       {"cpu:partial:20", "cpu:lost:20", "cpu:partial:3, cpu:partial:45, cpu:lost:50, cpu:oom:60"}) {
    SCOPED_TRACE(plan);
    kw::inject_faults(plan);
    for (std::uint32_t salt = 0; salt < 40; ++salt) stir(bridge, salt);
    EXPECT_EQ(y.read(), expected);
    EXPECT_NO_THROW(bridge.synchronize());
    EXPECT_GT(kw::injected_fault_count(), 0);
  }
}

TEST_P(Recovery, AReplayGetsOnWhenEveryFifthLaunchFails) {
  std::string plan = "cpu:partial:50";
  for (int launch = 55; launch < 400; launch += 5) plan += ",cpu:partial:" + std::to_string(launch);
  kw::inject_faults(plan);
  for (std::uint32_t salt = 0; salt < 50; ++salt) stir(bridge, salt);
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, AReplaySeesInputsAsTheyWereThen) {
  kw::inject_faults("cpu:partial:4");
  kw::Buffer<std::uint32_t> x(y.size());
  for (std::uint32_t round = 1; round <= 3; ++round) {
    x.write(Words(x.size(), round));
    bridge.launch<steps::mix>(y.size(), x, y);
    for (std::uint32_t& word : expected) word = word * 3 + round + 1;
  }
  x = {};
  stir(bridge, 9);
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, PlainLaunchesAndBridgesShareBuffers) {
  const kw::Device device = bridge.devices().front();
  kw::inject_faults("cpu:partial:2, cpu:partial:5");
  for (std::uint32_t salt : {1U, 2U}) {
    device.launch<steps::stir>(y.size(), 7, y);
    expected = stirred(expected, 7);
    stir(bridge, salt);
  }
  EXPECT_EQ(y.read(), expected);
  EXPECT_EQ(kw::injected_fault_count(), 2);
  EXPECT_NO_THROW(device.synchronize());
}

TEST_P(Recovery, ManyViewsOfOneBufferRecoverApart) {
  y = kw::Buffer{expected = counting(5000)};
  kw::inject_faults("cpu:partial:7, cpu:partial:4500");
  for (std::size_t index = 0; index < y.size(); ++index) bridge.launch<steps::stir>(1, 3, y.view(index, 1));
  EXPECT_EQ(y.read(), stirred(expected, 3));
}

TEST_P(Recovery, BuffersAndEventsOutliveTheirBridge) {
  kw::inject_faults("cpu:partial:1");
  const kw::Event event = stir(kw::Bridge(options()), 1);
  EXPECT_EQ(y.read(), expected);
  EXPECT_EQ(event.report().attempts, 2);
}

TEST_P(Recovery, ABadIndexIsReportedAndNotRetried) {
  kw::Buffer indices{Words{0, 5000}};
  kw::Buffer<std::uint32_t> sums(2);
  const kw::Event event = bridge.launch<steps::add_at>(2, indices, y, sums);
  EXPECT_THROW(static_cast<void>(sums.read()), kw::KernelError);
  EXPECT_THROW(event.wait(), kw::KernelError);
  EXPECT_EQ(event.report().attempts, 1);
  EXPECT_NO_THROW(static_cast<void>(sums.read()));
  EXPECT_NO_THROW(bridge.synchronize());
}

TEST_P(Recovery, ABadIndexThatAFaultHidIsFoundByTheReplay) {
  kw::inject_faults("cpu:lost:1");
  kw::Buffer indices{Words{0, 5000}};
  kw::Buffer<std::uint32_t> sums(2);
  bridge.launch<steps::add_at>(2, indices, y, sums);
  bridge.launch<steps::stir>(2, 1, sums);
  EXPECT_ERROR(bridge.synchronize(), "table[5000]");
  EXPECT_NO_THROW(bridge.synchronize());
  EXPECT_THROW(static_cast<void>(sums.read()), kw::KernelError);
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, ALaunchThatFailsForGoodChangesNothing) {
  stir(bridge, 1).wait();
  kw::inject_faults("cpu:partial:1, cpu:partial:3, cpu:partial:5-6");
  const kw::Event event = bridge.launch<steps::stir>(y.size(), 2, y);
  EXPECT_THROW(static_cast<void>(y.read()), kw::DeviceError);
  EXPECT_ERROR(event.wait(), "after 4 attempts");
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, DataThatNoDeviceCanRebuildThrows) {
  stir(bridge, 1).wait();
  kw::inject_faults("cpu:partial");
  EXPECT_TRUE(stir(bridge, 2).report().error);
  EXPECT_THROW(static_cast<void>(y.read()), kw::DeviceError);
  y.write(expected);
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, AResultOutlastsAnOutageOfEveryDevice) {
  for (const std::string kind : {"partial", "lost"}) {
    SCOPED_TRACE(kind);
    stir(bridge, 1).wait();
    kw::inject_faults("cpu:" + kind);
    const kw::Event failed = bridge.launch<steps::stir>(y.size(), 2, y);
    EXPECT_ERROR(failed.wait(), "cannot be rebuilt until a device works again");
    EXPECT_THROW(static_cast<void>(y.read()), kw::DeviceError);
    EXPECT_THROW(bridge.launch<steps::stir>(y.size(), 3, y), kw::DeviceError);

    kw::inject_faults("");
    EXPECT_EQ(y.read(), expected);
    EXPECT_THROW(failed.wait(), kw::DeviceError);
    bridge.reset();
  }
}

TEST_P(Recovery, PollingRunsNoKernelOnTheCallersThread) {
  std::atomic<std::thread::id> printer;
  bridge.redirect_printf([&](std::string_view) { printer = std::this_thread::get_id(); });
  kw::Buffer<std::uint32_t> digits(1);
  kw::inject_faults("cpu:partial:1");
  const kw::Event event = bridge.launch<steps::announce>(1, 7, digits);
  EXPECT_TRUE(comes_true([&] { return event.ready(); }));
  EXPECT_NE(printer.load(), std::this_thread::get_id());
  EXPECT_EQ(digits.read(), Words{7});
}

TEST_P(Recovery, ABridgesResetEndsAnEndlessLaunchAndUndoesIt) {
  stir(bridge, 1).wait();
  kw::Buffer<std::uint32_t> flag(1);
  kw::inject_faults("cpu:hang:1");
  const kw::Event hung = bridge.launch<steps::stir>(y.size(), 2, y);
  const kw::Event behind = bridge.launch<steps::stir>(1, 3, flag);
  bridge.reset({.wait_for_completion = false, .force = true, .timeout = std::chrono::minutes(1)});
  EXPECT_THROW(hung.wait(), kw::CancelledError);
  EXPECT_THROW(behind.wait(), kw::CancelledError);
  EXPECT_EQ(y.read(), expected);
  EXPECT_EQ(flag.read(), Words{0});
}

TEST_P(Recovery, ABridgeThatIsGoneKeepsNoQueue) {
  const kw::Device device = bridge.devices().front();
  stir(kw::Bridge(options()), 0).wait();
  const auto queue_count = [&] {
    const kw::detail::Lock lock = kw::detail::lock_runtime();
    return std::ranges::distance(kw::detail::Access::state(device)->queued_work());
  };
  const auto before = queue_count();
  kw::Buffer<std::uint32_t> large(1 << 16);
  for (int round = 0; round < 40; ++round) kw::Bridge(options()).launch<steps::stir>(1, 1, large).wait();
  EXPECT_LE(queue_count(), before + 1);
}

TEST_P(Recovery, WithoutExactlyOnceLostDataThrows) {
  kw::BridgeOptions hasty = options();
  hasty.exactly_once = false;
  const kw::Bridge fast(hasty);
  kw::inject_faults("cpu:transient:1, cpu:partial:3");
  EXPECT_EQ(stir(fast, 1).report().attempts, 2);
  EXPECT_EQ(y.read(), expected);
  EXPECT_THROW(stir(fast, 2).wait(), kw::DeviceError);
  EXPECT_THROW(static_cast<void>(y.read()), kw::DeviceError);
}

TEST_P(Recovery, TheLogIsBoundedByLaunches) {
  kw::BridgeOptions short_log = options();
  short_log.max_replay_launches = 4;
  const kw::Bridge bounded(short_log);
  for (std::uint32_t salt = 0; salt < 50; ++salt) stir(bounded, salt);
  // A replay of all fifty would meet the second fault.
  kw::inject_faults("cpu:partial:1, cpu:transient:7-");
  stir(bounded, 1);
  EXPECT_EQ(y.read(), expected);
  EXPECT_EQ(kw::injected_fault_count(), 1);
}

TEST_P(Recovery, TheLogIsBoundedByBytes) {
  kw::BridgeOptions short_log = options();
  short_log.max_replay_mb = 1;
  const kw::Bridge bounded(short_log);
  kw::Buffer<std::uint32_t> bins(1);
  const Words quarter_mib(1 << 16, 1);
  for (int round = 0; round < 30; ++round) bounded.launch<steps::count>(10, kw::Buffer{quarter_mib}, bins);
  kw::inject_faults("cpu:partial:1, cpu:transient:9-");
  bounded.launch<steps::count>(10, kw::Buffer{quarter_mib}, bins);
  EXPECT_EQ(bins.read(), Words{310});
  EXPECT_EQ(kw::injected_fault_count(), 1);
}

TEST_P(Recovery, AReplayPrintsNothingTwice) {
  std::string printed;
  bridge.redirect_printf([&](std::string_view text) { printed += text; });
  kw::Buffer<std::uint32_t> digits(1);
  kw::inject_faults("cpu:lost:4");
  for (std::uint32_t number = 1; number <= 3; ++number)
    bridge.launch<steps::announce>(1, number, digits).wait();
  bridge.launch<steps::stir>(1, 0, digits);
  EXPECT_EQ(digits.read(), Words{123 * 31});
  EXPECT_EQ(printed, "1;2;3;");
}

TEST_P(Recovery, AHangIsStoppedAndTriedAgain) {
  kw::BridgeOptions impatient = options();
  impatient.launch_timeout = std::chrono::milliseconds(500);
  kw::inject_faults("cpu:hang:1");
  EXPECT_EQ(stir(kw::Bridge(impatient), 1).report().attempts, 2);
  EXPECT_EQ(y.read(), expected);
}

TEST_P(Recovery, AnEndlessKernelIsNamed) {
  kw::BridgeOptions impatient = options();
  impatient.launch_timeout = std::chrono::milliseconds(50);
  kw::Buffer<std::uint32_t> flag(1);
  const kw::Event event = kw::Bridge(impatient).launch<steps::wait_for_ever>(1, flag);
  EXPECT_TRUE(contains(error_of<kw::TimeoutError>([&] { event.wait(); }), "wait_for_ever"));
  EXPECT_EQ(event.report().attempts, GetParam() ? 2 : 1);
  EXPECT_EQ(flag.read(), Words{0});
  stir(bridge, 1);
  EXPECT_EQ(y.read(), expected);
}

TEST(AliasedArguments, AChainThatFailsForGoodChangesNothing) {
  const MockDevice mock;
  const kw::Bridge bridge = kw::detail::bridge_over({mock}, {.max_retries = 0});
  kw::Buffer y{counting(8)};
  mock.inject({Operation::launch});
  // What is known of the bytes must not double with each launch.
  kw::Event last;
  for (int round = 0; round < 64; ++round) last = bridge.launch<steps::exchange>(1, y, y.view(2, 4));
  EXPECT_THROW(last.wait(), kw::DeviceError);
  EXPECT_EQ(y.read(), counting(8));
}

TEST(Copies, EachMayFailAtOnceOrLateOrWithItsDevice) {
  using enum kw::FailureClass;
  for (const Operation operation :
       {Operation::upload, Operation::clear, Operation::download, Operation::prepare, Operation::launch}) {
    for (unsigned way = 0; way < 12; ++way) {
      SCOPED_TRACE(std::to_string(static_cast<int>(operation)) + ", " + std::to_string(way));
      const MockDevice mock;
      const kw::Bridge bridge = kw::detail::bridge_over(
          {mock, kw::Device("cpu")}, {.retry_backoff = {}, .probe_interval = std::chrono::hours(1)});
      mock.inject({operation, way % 2 == 0 ? transient : device_lost,
                   way % 4 < 2 || operation == Operation::prepare, way / 4});
      kw::Buffer a{counting(100)};
      kw::Buffer<std::uint32_t> b(100), next(1), items(100);
      bridge.launch<steps::exchange>(100, a, b);
      bridge.launch<steps::stir>(100, 2, b);
      EXPECT_EQ(a.read(), Words(100, 7));
      bridge.launch<steps::enlist>(100, next, items, a);
      Words expected = counting(100);
      for (std::uint32_t& word : expected) word *= 5;
      EXPECT_EQ(b.read(), stirred(expected, 2));
      EXPECT_EQ(next.read(), Words{100});
      EXPECT_NO_THROW(bridge.synchronize());
    }
  }
}

using Timing = FaultyBridge;

TEST_F(Timing, OutputsThatDependOnItNeverComeFromDifferentRuns) {
  const kw::Bridge bridge(chain_of({"cpu"}));
  kw::Buffer<std::uint32_t> next(1), items(5000), squares(5000);
  bridge.launch<steps::enlist>(items.size(), next, items, squares);
  const Words seen = items.read();
  // Only the failed launch may run again.
  kw::inject_faults("cpu:partial:1, cpu:transient:3-");
  bridge.launch<steps::stir>(squares.size(), 0, squares);
  Words expected;
  for (const std::uint32_t item : seen) expected.push_back(item * item * 31);
  EXPECT_EQ(squares.read(), expected);
  EXPECT_EQ(kw::injected_fault_count(), 1);
}

}  // namespace
