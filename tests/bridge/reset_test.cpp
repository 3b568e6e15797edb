#include <atomic>
#include <bit>
#include <csignal>
#include <future>

#include "bridge/steering.hpp"
#include "device_support.hpp"
#include "runtime/access.hpp"
#include "runtime/claim.hpp"
#include "runtime/stopping.hpp"
#include "worker_support.hpp"

namespace {

using namespace std::chrono_literals;
using enum kw::ResetType;

TEST(ResetOptions, PresetsAreAsDocumented) {
  const auto spell = [](std::string_view name) {
    const kw::ResetOptions preset = kw::ResetOptions::preset(name);
    return std::string(to_string(preset.reset_type)) + (preset.clear_kernel_cache ? " kernels" : "") +
           (preset.clear_memory_pool ? " pool" : "") + (preset.wait_for_completion ? "" : " cancel") +
           (preset.force ? " force" : "") + (preset.reinitialize ? " " : " closed ") +
           std::to_string(preset.timeout / 1s);
  };
  EXPECT_EQ(spell("default"), "soft 30");
  EXPECT_EQ(spell("soft"), "soft 30");
  EXPECT_EQ(spell("context"), "context kernels 30");
  EXPECT_EQ(spell("hard"), "hard kernels pool 60");
  EXPECT_EQ(spell("full"), "full kernels pool 60");
  EXPECT_EQ(spell("error_recovery"), "hard kernels pool cancel force 60");
  EXPECT_EQ(spell("grain_deactivation"), "context 10");
  EXPECT_EQ(spell("complete_cleanup"), "full kernels pool force 60");
  EXPECT_ERROR(spell("gentle"), "no reset preset 'gentle'; choose from: default, soft");
}

TEST(ResetOptions, AreRefusedByName) {
  const kw::Device cpu("cpu");
  EXPECT_ERROR(cpu.reset({.timeout = 0s}), "timeout is 0 s");
  EXPECT_ERROR(cpu.reset({.timeout = -2s}), "timeout is -2 s");
  EXPECT_ERROR(cpu.reset({.reset_type = std::bit_cast<kw::ResetType>(std::uint8_t{9})}), "reset_type is 9");
  EXPECT_NO_THROW(cpu.reset({.timeout = std::chrono::nanoseconds::max()}));
}

class Resetting : public BreakableDevice {
 protected:
  static constexpr std::size_t size = 1024;
  static constexpr std::uint64_t block = size * sizeof(std::uint32_t);

  /// Leaves a loaded module, a pooled block, and a launch that may be unfinished on a buffer.
  void SetUp() override {
    device.reset(kw::ResetOptions::hard());
    const kw::Buffer dropped{counting(size)};
    last = device.launch<steps::mix>(size, dropped, y);
  }

  [[nodiscard]] std::uint64_t bytes(std::uint64_t blocks) const {
    return has_own_memory() ? blocks * block : 0;
  }

  void expect_nothing_lost() const {
    EXPECT_TRUE(works());
    Words expected = counting(size);
    for (std::uint32_t& word : expected) word += 16;
    EXPECT_EQ(y.read(), expected);
  }

  kw::Buffer<std::uint32_t> y{Words(size, 5)};
  kw::Event last;
};

TEST_P(Resetting, EachLevelDoesItsPartAndLosesNothing) {
  struct Case {
    kw::ResetOptions options;
    bool drops_kernels;
    std::uint64_t blocks_freed;
    bool reopens;
  };
  for (const auto& [options, drops_kernels, blocks_freed, reopens] : {
           Case{{}, false, 0, false},
           Case{{.clear_kernel_cache = true}, true, 0, false},
           Case{{.clear_memory_pool = true}, false, 1, false},
           Case{{.reset_type = context, .force = true}, true, 0, false},
           Case{{.reset_type = hard}, true, 2, false},
           Case{{.reset_type = full}, true, 2, false},
           Case{{.reset_type = full, .force = true}, true, 2, true},
       }) {
    SCOPED_TRACE(to_string(options.reset_type));
    y = kw::Buffer{Words(size, 5)};
    SetUp();
    const std::optional<std::int64_t> worker = device.worker_process_id();
    const auto before = std::chrono::system_clock::now();
    const kw::ResetResult result = device.reset(options);
    const auto after = std::chrono::system_clock::now();

    EXPECT_TRUE(last.ready());
    EXPECT_EQ(result.device, device.id());
    EXPECT_EQ(result.reset_type, options.reset_type);
    EXPECT_TRUE(before <= result.start && result.duration > 0s &&
                result.start + result.duration <= after + 1ms);
    EXPECT_EQ(result.kernels_dropped > 0, drops_kernels);
    EXPECT_EQ(result.bytes_freed, bytes(blocks_freed));
    const kw::MemoryStatistics left = device.memory_statistics();
    EXPECT_EQ(left.bytes_in_use + left.bytes_pooled, bytes(2 - blocks_freed));
    if (mock) {
      EXPECT_EQ(mock->bytes_allocated(), bytes(2 - blocks_freed));
    }
    EXPECT_EQ(result.operations_cancelled + result.buffers_lost, 0U);
    EXPECT_EQ(result.reopened, reopens);
    EXPECT_EQ(result.teardown_skipped, options.reset_type == full && !reopens);
    EXPECT_EQ(device.worker_process_id() != worker, reopens && device.is_isolated());
    EXPECT_EQ(device.reset({.reset_type = context}).kernels_dropped > 0, !drops_kernels);
    expect_nothing_lost();
  }
}

TEST_P(Resetting, CanLeaveTheDeviceClosed) {
  const std::optional<std::int64_t> worker = device.worker_process_id();
  const kw::ResetResult result = device.reset({.reinitialize = false});
  EXPECT_FALSE(result.reopened);
  EXPECT_EQ(result.bytes_freed, bytes(2));
  EXPECT_EQ(device.health(), kw::Health::unhealthy);
  EXPECT_FALSE(worker && ::kill(static_cast<pid_t>(*worker), 0) == 0);
  EXPECT_ERROR(works(), "a reset left it closed; call Device::initialize()");
  EXPECT_ERROR(device.sensors(), "closed");
  EXPECT_EQ(y.read()[0], 17U);
  device.initialize();
  expect_nothing_lost();

  device.reset({.reinitialize = false});
  EXPECT_TRUE(device.reset().reopened);
  expect_nothing_lost();
}

TEST_P(Resetting, ReopensALostDeviceAndCountsWhatItTook) {
  const kw::Buffer uploaded{counting(size)};
  device.launch<steps::mix>(size, uploaded, y).wait();
  lose_device();
  const kw::ResetResult result = device.reset();
  EXPECT_TRUE(result.reopened);
  EXPECT_EQ(result.buffers_lost, has_own_memory() ? 1U : 0U);
  EXPECT_EQ(uploaded.read(), counting(size));
  EXPECT_TRUE(works());
}

TEST_P(Resetting, TearsDownADeviceThatFailsItsHealthCheck) {
  last.wait();
  if (mock) {
    mock->inject({Operation::launch});
  } else {
    inject("transient:1");
  }
  const kw::ResetResult result = device.reset(kw::ResetOptions::full());
  EXPECT_TRUE(result.reopened);
  EXPECT_FALSE(result.teardown_skipped);
  EXPECT_NO_THROW(device.synchronize());
  expect_nothing_lost();
}

TEST_P(Resetting, HoldsBackOtherThreadsWithoutFailingThem) {
  const std::array<kw::ResetOptions, 5> kinds{kw::ResetOptions::soft(), kw::ResetOptions::context(),
                                              kw::ResetOptions::hard(), kw::ResetOptions::full(),
                                              kw::ResetOptions::complete_cleanup()};
  const std::array queues{device.default_queue(), kw::Queue(device), kw::Device("cpu").default_queue()};
  std::atomic<int> resets_left = mock || GetParam() == "cpu" ? 100 : 10;
  in_threads(5, [&](unsigned thread) {
    for (int turn = 0; thread >= 3 && (turn = resets_left--) > 0;)
      device.reset(kinds.at(turn % kinds.size()));
    kw::Buffer mine{counting(16)};
    const kw::Recorder recorder;
    recorder.launch<steps::stir>(16, 7, mine);
    recorder.launch<steps::stir>(16, 8, mine);
    const kw::Sequence sequence = recorder.finish();
    for (Words expected = counting(16); resets_left > 0;) {
      queues.at(thread).launch<steps::mix>(16, y.view(0, 16), mine);
      queues.at(thread % 2).replay(sequence);
      for (std::uint32_t i = 0; i < 16; ++i) expected[i] = expected[i] * 3 + (i + 17) + 1;
      expected = stirred(stirred(expected, 7), 8);
      if (expected[0] % 3 == 0) {
        ASSERT_EQ(mine.read(), expected);
      }
    }
  });
  EXPECT_NO_THROW(device.synchronize());
  expect_nothing_lost();
}

ON_DEVICES(Host, Resetting, "cpu", "mock", "isolated-cpu");
ON_DEVICES(Drivers, Resetting, "opencl", "cuda");

using ResettingAHang = Resetting;

TEST_P(ResettingAHang, TimesOutOrCancels) {
  last.wait();
  inject("hang:1");
  kw::Buffer z{counting(8)};
  const kw::Event hung = device.launch<steps::stir>(8, 1, z);
  EXPECT_THROW(device.reset({.reset_type = full, .force = true, .timeout = 20ms}), kw::TimeoutError);
  EXPECT_FALSE(hung.ready());
  kw::Buffer other{counting(8)};
  kw::Queue(device).launch<steps::stir>(8, 1, other);
  EXPECT_EQ(other.read(), stirred(counting(8), 1));

  const kw::ResetOptions gently{.wait_for_completion = false, .timeout = 100ms};
  if (device.is_isolated()) {
    EXPECT_THROW(device.reset(gently), kw::TimeoutError);
  }
  const kw::ResetResult result =
      device.reset(device.is_isolated() ? kw::ResetOptions::error_recovery() : gently);
  EXPECT_EQ(result.operations_cancelled, 1U);
  EXPECT_EQ(result.reopened, device.is_isolated());
  EXPECT_THROW(hung.wait(), kw::CancelledError);
  expect_nothing_lost();
}

TEST_P(ResettingAHang, CancelsAfterTheWorkerHasDied) {
  if (!device.is_isolated()) GTEST_SKIP() << "it has no worker";
  inject("hang:1");
  const kw::Event hung = device.launch<steps::stir>(size, 1, y);
  kw::detail::DeviceState& state = *kw::detail::Access::state(device);
  ASSERT_TRUE(kw::detail::stop_by_force(state));
  kw::detail::cancel_launches(state);
  EXPECT_THROW(hung.wait(), kw::DeviceError);
  EXPECT_TRUE(device.reset().reopened);
  EXPECT_TRUE(works());
}

ON_DEVICES(Host, ResettingAHang, "cpu", "isolated-cpu");
ON_DEVICES(Drivers, ResettingAHang, "cuda");

/// The worker stands still with a launch in its queue, and only it has `y`.
class ResettingByForce : public Resetting {
 protected:
  void SetUp() override {
    Resetting::SetUp();
    device.launch<steps::stir>(8, 1, z).wait();
    bridge.launch<steps::stir>(8, 1, w).wait();
    worker = static_cast<pid_t>(device.worker_process_id().value());
    stop_process(worker);
    late = device.launch<steps::stir>(8, 2, z);
  }

  [[nodiscard]] bool is_being_rescued() {
    const kw::detail::Lock lock = kw::detail::lock_runtime();
    return !kw::detail::Claim::is_free(*kw::detail::Access::state(y.untyped()).buffer);
  }

  const kw::Bridge bridge = kw::detail::bridge_over({device, kw::Device("cpu")}, {.retry_backoff = {}});
  kw::Buffer<std::uint32_t> z{counting(8)};
  kw::Buffer<std::uint32_t> w{counting(8)};
  pid_t worker = 0;
  kw::Event late;
};

TEST_P(ResettingByForce, LeavesAWorkingDeviceIfTheWorkEndsAtTheLastMoment) {
  auto reset = std::async(std::launch::async,
                          [&] { return device.reset({.wait_for_completion = false, .force = true}); });
  while (reset.wait_for(1ms) != std::future_status::ready) {
    if (is_being_rescued()) ::kill(worker, SIGCONT);
  }
  const kw::ResetResult result = reset.get();
  EXPECT_TRUE(works());
  EXPECT_EQ(result.reopened, device.worker_process_id() != worker);
  if (!result.reopened) {
    EXPECT_EQ(z.read(), stirred(stirred(counting(8), 1), 2));
  }
}

TEST_P(ResettingByForce, CountsAllLossesAndCanCloseADeviceThatABridgeWantsBack) {
  const kw::Event event = bridge.launch<steps::stir>(8, 3, w);
  auto report = std::async(std::launch::async, [&] { return event.report(); });
  EXPECT_EQ(device.reset({.wait_for_completion = false, .force = true, .reinitialize = false}).buffers_lost,
            3U);
  EXPECT_THROW(late.wait(), kw::CancelledError);
  EXPECT_FALSE(report.get().error);
  EXPECT_EQ(w.read(), stirred(stirred(counting(8), 1), 3));
  EXPECT_ERROR(works(), "a reset left it closed");
}

ON_DEVICES(Host, ResettingByForce, "isolated-cpu");

TEST(ResettingTheCpu, CancelsARunningKernelAndThoseBehindIt) {
  const kw::Device cpu("cpu");
  kw::Buffer flag{Words{0}};
  kw::Buffer y{counting(8)};
  const kw::Event endless = cpu.launch<steps::wait_for_ever>(1, flag);
  const kw::Event behind = cpu.launch<steps::stir>(8, 1, y);
  EXPECT_EQ(cpu.reset({.wait_for_completion = false}).operations_cancelled, 2U);
  EXPECT_THROW(endless.wait(), kw::CancelledError);
  EXPECT_THROW(behind.wait(), kw::CancelledError);
  EXPECT_EQ(y.read(), counting(8));
}

TEST(ResettingTheMock, WaitsOnlyForLoansThatADownloadWouldOverwrite) {
  const MockDevice device({.is_reluctant = false});
  kw::Buffer y{counting(8)};
  const auto reset_elsewhere = [&](std::chrono::nanoseconds timeout) {
    return std::async(std::launch::async,
                      [&] { return device.reset({.reset_type = hard, .timeout = timeout}); })
        .get();
  };
  device.launch<steps::stir>(8, 1, y);
  y.view(0, 4).update_in_place([&](std::span<std::uint32_t> words) {
    words[0] = 0;
    EXPECT_EQ(reset_elsewhere(30s).bytes_freed, 256U);
  });
  Words expected = stirred(counting(8), 1);
  expected[0] = 0;
  EXPECT_EQ(y.read(), expected);

  device.launch<steps::stir>(8, 1, y);
  y.write_in_place([&](std::span<std::uint32_t> words) {
    std::ranges::fill(words, 7U);
    EXPECT_ERROR(device.reset(kw::ResetOptions::hard()), "lent in place");
    EXPECT_THROW(reset_elsewhere(20ms), kw::TimeoutError);
  });
  EXPECT_EQ(y.read(), Words(8, 7));
}

TEST(ResettingTheMock, PreparesALaunchAgainIfItsCodeWasDropped) {
  const MockDevice device({.is_reluctant = false});
  kw::Buffer y{counting(8)};
  std::future<void> launcher;
  y.update_in_place([&](std::span<std::uint32_t>) {
    launcher = std::async(std::launch::async, [&] { device.launch<steps::stir>(8, 1, y); });
    while (device.calls(Operation::prepare) == 0) std::this_thread::yield();
    EXPECT_GT(device.reset(kw::ResetOptions::complete_cleanup()).kernels_dropped, 0U);
  });
  launcher.get();
  EXPECT_EQ(y.read(), stirred(counting(8), 1));
}

}  // namespace
