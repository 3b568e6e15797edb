#include "device_support.hpp"

namespace {

class Faults : public ::testing::Test {
 protected:
  void TearDown() override {
    kw::inject_faults("");
    forget_errors(cpu);
  }

  /// A letter for each launch: its fault's first, or a dot.
  [[nodiscard]] std::string pattern_of(std::string_view plan, unsigned launches) const {
    kw::inject_faults(plan);
    std::string pattern;
    for (unsigned launch = 0; launch < launches; ++launch) {
      kw::Buffer y{counting(4)};
      const std::string error = error_of([&] { cpu.launch<steps::stir>(4, 1, y).wait(); });
      constexpr std::string_view start = "injected fault cpu:";
      pattern += error.starts_with(start) ? error[start.size()] : '.';
    }
    return pattern;
  }

  kw::Device cpu{"cpu"};
};

TEST_F(Faults, StrikeTheLaunchesThatThePlanNames) {
  EXPECT_EQ(pattern_of("cpu:transient", 3), "ttt");
  EXPECT_EQ(pattern_of("cpu:oom:2", 4), ".o..");
  EXPECT_EQ(pattern_of("cpu:partial:2-3", 5), ".pp..");
  EXPECT_EQ(kw::injected_fault_count(), 2U);
  EXPECT_EQ(pattern_of("cpu:oom:3-", 5), "..ooo");
  EXPECT_EQ(pattern_of(" cpu : OOM : 4 - 5 ,\n cpu:transient:1, ", 6), "t..oo.");
  EXPECT_EQ(pattern_of("cpu:oom:2-3,cpu:transient:1-5,cpu:partial:3-6", 7), "toottp.");
  EXPECT_EQ(pattern_of("cuda:lost,opencl:hang", 2), "..");
  EXPECT_EQ(kw::injected_fault_count(), 0U);
}

TEST_F(Faults, ABadPlanIsRefusedAndLeavesTheOldOne) {
  kw::inject_faults("cpu:transient");
  EXPECT_ERROR(kw::inject_faults("cpu"), "in 'cpu', the kind is missing");
  EXPECT_ERROR(kw::inject_faults(":lost"), "the provider is missing");
  EXPECT_ERROR(kw::inject_faults("cpu:oom,cpu:melt"), "the kind 'melt' is none of transient, partial");
  EXPECT_ERROR(kw::inject_faults("gpu:lost"), "'gpu'");
  EXPECT_ERROR(kw::inject_faults("auto:lost"), "'auto' is not a provider");
  EXPECT_ERROR(kw::inject_faults("cpu:lost:5-2"), "ends before it begins");
  for (const char* range : {"", "0", "-3", "x", "1.5", "1-2-3", "1:2", "1 2", "99999999999999999999"}) {
    EXPECT_ERROR(kw::inject_faults(std::string("cpu:lost:") + range), "PROVIDER:KIND[:FIRST[-LAST]]")
        << range;
  }
  kw::Buffer y{counting(4)};
  EXPECT_ERROR(cpu.launch<steps::stir>(4, 1, y), "cpu:transient:1");
}

TEST_F(Faults, ARefusedLaunchWritesNothing) {
  kw::Buffer y{counting(8)};
  kw::inject_faults("cpu:transient:1,cpu:oom:2");
  const auto refusal = failure_of([&] { return cpu.launch<steps::stir>(8, 1, y); });
  ASSERT_TRUE(refusal);
  EXPECT_EQ(refusal->failure_class(), kw::FailureClass::transient);
  EXPECT_EQ(refusal->effect(), kw::FailureEffect::not_started);
  EXPECT_THROW(cpu.launch<steps::stir>(8, 1, y), kw::OutOfMemoryError);
  EXPECT_EQ(y.read(), counting(8));
}

using FaultsOn = BreakableDevice;

TEST_P(FaultsOn, PartialRunsWholeGroupsAndThenFails) {
  // A failed launch's buffer cannot be read, but what it printed shows which items ran.
  std::string printed;
  const kw::Queue queue(device);
  queue.redirect_printf([&](std::string_view text) { printed += text; });
  const auto run = [&](auto launch) {
    inject("partial:1");
    printed.clear();
    const kw::Event event = launch();
    const auto failure = failure_of([&] { event.wait(); });
    EXPECT_TRUE(failure && failure->failure_class() == kw::FailureClass::transient &&
                failure->effect() == kw::FailureEffect::may_have_written);
    std::ranges::sort(printed);
    return printed;
  };
  EXPECT_EQ(run([&] { return queue.launch<steps::name_item>(8); }), "0123");
  EXPECT_EQ(run([&] { return queue.launch<steps::name_item>(1); }), "0");
  EXPECT_EQ(run([&] { return queue.launch<steps::name_item>({4, 2}); }), "0123");
  EXPECT_EQ(run([&] { return queue.launch<steps::name_item>({.items = 10, .group = 3}); }), "012");
  EXPECT_EQ(run([&] { return queue.launch<steps::name_item>({.items = 3, .group = 4}); }), "012");
  EXPECT_EQ(run([&] { return queue.launch<steps::name_size>(4); }), "44");
  EXPECT_TRUE(works());
}

TEST_P(FaultsOn, EachDispatchOfASequenceCounts) {
  kw::Buffer y{counting(8)};
  const kw::Recorder recorder;
  for (unsigned salt = 0; salt < 3; ++salt) recorder.launch<steps::stir>(8, salt, y);
  const kw::Sequence sequence = recorder.finish();
  device.replay(sequence).wait();
  inject("transient:5");
  device.replay(sequence).wait();
  EXPECT_ERROR(device.replay(sequence).wait(), "transient:5");
}

TEST_P(FaultsOn, AHangHoldsBackWhatFollowsItUntilTheDeviceIsLost) {
  const kw::Queue follower(device), stranger(device);
  kw::Buffer y{counting(8)}, z{counting(8)}, w{counting(8)};
  inject("hang:1," + device.provider() + ":crash:5");
  const std::array held{device.launch<steps::stir>(8, 1, y), device.launch<steps::stir>(8, 1, z),
                        follower.launch<steps::stir>(8, 1, y)};
  stranger.launch<steps::stir>(8, 1, w).wait();
  for (const kw::Event& event : held) EXPECT_FALSE(event.ready());

  const std::optional<std::int64_t> worker = device.worker_process_id();
  EXPECT_ERROR(stranger.launch<steps::stir>(8, 1, w).wait(), "crash:5");
  for (const kw::Event& event : held)
    EXPECT_EQ(class_of([&] { event.wait(); }), kw::FailureClass::device_lost);
  while (worker && std::filesystem::exists("/proc/" + std::to_string(*worker) + "/exe"))
    std::this_thread::yield();
}

ON_DEVICES(Host, FaultsOn, "cpu", "isolated-cpu");
ON_DEVICES(Drivers, FaultsOn, "cuda");

}  // namespace
