#include <atomic>
#include <functional>
#include <future>

#include "device_support.hpp"
#include "runtime/access.hpp"
#include "runtime/probe.hpp"

namespace {

using namespace std::chrono_literals;

using Reopening = BreakableDevice;

TEST_P(Reopening, KeepsEveryHandleValid) {
  const kw::Queue queue(device, {.timed = true});
  kw::Buffer y{counting(50)};
  const kw::Recorder recorder;
  recorder.launch<steps::stir>(50, 1, y);
  recorder.launch<steps::stir>(50, 2, y);
  const kw::Sequence sequence = recorder.finish();
  Words expected = counting(50);
  for (int round = 0; round < 3; ++round) {
    const kw::Event old = device.replay(sequence);
    queue.launch<steps::stir>(50, 3, y);
    expected = stirred(stirred(stirred(expected, 1), 2), 3);
    ASSERT_EQ(y.read(), expected);

    lose_device();
    EXPECT_EQ(device.health(), kw::Health::unhealthy);
    EXPECT_ERROR(queue.launch<steps::stir>(50, 3, y), "cannot be used: it was lost");
    device.initialize();
    EXPECT_EQ(device.health(), kw::Health::healthy);
    EXPECT_EQ(device.memory_statistics().bytes_in_use + device.memory_statistics().bytes_pooled, 0U);
    EXPECT_NO_THROW(old.wait());
  }
}

TEST_P(Reopening, DoesNotBringBackBytesThatOnlyTheDeviceHad) {
  kw::Buffer y{counting(8)};
  device.launch<steps::stir>(4, 1, y.view(0, 4)).wait();
  lose_device();
  device.initialize();
  EXPECT_EQ(y.view(4, 4).read(), (Words{5, 6, 7, 8}));
  if (has_own_memory()) {
    EXPECT_ERROR(y.read(), "only current copy was on device " + device.id() + ", and it was lost");
    EXPECT_ERROR(device.launch<steps::stir>(8, 1, y).wait(), "only current copy");
  } else {
    EXPECT_EQ(y.view(0, 4).read(), stirred(counting(4), 1));
  }
  y.write(counting(8));
  device.launch<steps::stir>(8, 2, y);
  EXPECT_EQ(y.read(), stirred(counting(8), 2));
}

TEST_P(Reopening, LeavesAWorkingDeviceAlone) {
  kw::Buffer y{counting(8)};
  device.launch<steps::stir>(8, 1, y).wait();
  const std::uint64_t in_use = device.memory_statistics().bytes_in_use;
  device.initialize();
  EXPECT_EQ(device.memory_statistics().bytes_in_use, in_use);
  EXPECT_EQ(y.read(), stirred(counting(8), 1));
}

TEST_P(Reopening, WaitsForNoLoan) {
  kw::Buffer y{counting(8)};
  for (const bool from_inside : {true, false}) {
    device.launch<steps::stir>(8, 1, y).wait();
    lose_device();
    y.write_in_place([&](std::span<std::uint32_t> words) {
      std::async(from_inside ? std::launch::deferred : std::launch::async, [&] {
        device.initialize();
      }).get();
      EXPECT_TRUE(works());
      std::ranges::fill(words, 7U);
    });
    EXPECT_EQ(y.read(), Words(8, 7));
  }
}

TEST_P(Reopening, GivesRightAnswersOrErrorsWhileOthersWork) {
  if (mock) GTEST_SKIP() << "no plan of faults reaches the mock";
  const std::uint64_t losses = GetParam() == "cpu" ? 60 : 4;
  std::string plan;
  for (std::uint64_t loss = 1; loss <= losses; ++loss)
    plan += device.provider() + ":lost:" + std::to_string(13 * loss) + ",";
  const kw::Buffer shared{counting(64)};
  const std::array queues{device.default_queue(), kw::Queue(device), kw::Queue(device)};
  kw::inject_faults(plan);
  std::atomic<unsigned> right = 0;
  in_threads(4, [&](unsigned thread) {
    while (kw::injected_fault_count() < losses) {
      kw::Buffer y{Words(64, thread)};
      const auto failure = class_of([&] {
        queues.at(thread % 3).launch<steps::mix>(64, shared, y);
        EXPECT_EQ(y.read()[63], thread * 3 + 64 + 1);
        ++right;
      });
      if (!failure) continue;
      EXPECT_EQ(failure, kw::FailureClass::device_lost);
      device.initialize();
    }
  });
  EXPECT_GT(right, losses);
}

TEST_P(Reopening, AProbeFailsAloneOnABrokenDevice) {
  kw::detail::DeviceState& state = *kw::detail::Access::state(device);
  EXPECT_NO_THROW(kw::detail::probe(state, 20s));
  if (mock) {
    mock->inject({Operation::launch});
  } else {
    inject("partial:1");
  }
  EXPECT_ERROR(kw::detail::probe(state, 20s), "injected");
  EXPECT_NO_THROW(device.synchronize());
  lose_device();
  EXPECT_ERROR(kw::detail::probe(state, 20s), "it was lost");
}

ON_DEVICES(Host, Reopening, "cpu", "mock", "isolated-cpu");
ON_DEVICES(Drivers, Reopening, "opencl", "cuda");

TEST(ReopeningTheMock, MayFailAndHoldsUpNoOtherDevice) {
  auto on_open = std::make_shared<std::function<void()>>([] {});
  const MockDevice device({.is_reluctant = false, .on_open = [on_open] { (*on_open)(); }});
  kw::Buffer y{counting(8)};
  device.launch<steps::stir>(8, 1, y);

  *on_open = [&] {
    std::async(std::launch::async, [&] { kw::Device("cpu").launch<steps::stir>(8, 2, y).wait(); }).get();
    throw kw::Error("the card is gone");
  };
  EXPECT_ERROR(device.reset(kw::ResetOptions::complete_cleanup()), "did not open again: the card is gone");
  EXPECT_EQ(class_of([&] { device.initialize(); }), kw::FailureClass::device_lost);
  EXPECT_ERROR(device.launch<steps::stir>(8, 3, y), "the card is gone");
  EXPECT_EQ(device.health(), kw::Health::unhealthy);

  *on_open = [] {};
  device.initialize();
  device.launch<steps::stir>(8, 3, y);
  EXPECT_EQ(y.read(), stirred(stirred(stirred(stirred(counting(8), 1), 2), 2), 3));
}

}  // namespace
