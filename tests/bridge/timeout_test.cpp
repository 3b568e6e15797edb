#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <optional>
#include <thread>

#include "../support/sanitizers.hpp"
#include "endless_kernels.hpp"
#include "support.hpp"
#include "unchecked_kernels.hpp"

namespace timeout_tests {
namespace {

using namespace std::chrono_literals;
using kw::FailureClass;
using Words = std::vector<std::uint32_t>;

constexpr auto limit = 20ms;

kw::Buffer<std::uint32_t> words(std::uint32_t first) { return kw::Buffer{Words{first, 0}}; }

template <class Exception = kw::TimeoutError>
std::optional<FailureClass> class_of(const kw::Event& event) {
  try {
    event.wait();
  } catch (const Exception& error) {
    return error.failure_class();
  }
  return std::nullopt;
}

TEST(Timeouts, StopAKernelOnTheCpuAndNameIt) {
  const kw::Queue queue(kw::Device("cpu"), {.timeout = limit});
  auto stuck = words(0);
  auto free = words(1);
  const auto start = std::chrono::steady_clock::now();
  const kw::Event runaway = queue.launch<endless::spin>(1000, stuck);
  queue.launch<endless::spin>(1, free);
  EXPECT_EQ(class_of(runaway), FailureClass::kernel_bug);
  EXPECT_GE(std::chrono::steady_clock::now() - start, limit);
  EXPECT_ERROR(runaway.wait(), "kernel 'endless::spin' timed out on cpu:0: it ran past its limit of 0.02 s");
  EXPECT_THROW(static_cast<void>(stuck.read()), kw::TimeoutError);
  EXPECT_EQ(free.read(), (Words{1, 1}));
}

constexpr std::int64_t huge = std::int64_t{1} << 62;

/// A launch that had not begun when its time ran out is called off instead, which would show nothing.
template <class Launch>
void expect_stopped(const Launch& launch) {
  for (std::chrono::nanoseconds timeout = 5ms;; timeout *= 2) {
    const auto failure_class = class_of(launch(kw::Queue(kw::Device("cpu"), {.timeout = timeout})));
    if (failure_class == FailureClass::transient) continue;
    EXPECT_EQ(failure_class, FailureClass::kernel_bug);
    return;
  }
}

TEST(Timeouts, StopEveryKindOfLoop) {
  expect_stopped([](const kw::Queue& queue) { return queue.launch<endless::idle>(100); });
  expect_stopped([](const kw::Queue& queue) { return queue.launch<wild::square>(1, huge, words(3)); });
  // Whole vectors run other code than part-filled ones.
  for (const std::size_t items : {std::size_t{4096}, std::size_t{38}}) {
    const auto zeros = [&] { return kw::Buffer<std::uint32_t>(items); };
    for (int way = 0; way < endless::way_count; ++way) {
      SCOPED_TRACE(::testing::Message() << "way " << way << " with " << items << " items");
      expect_stopped(
          [&](const kw::Queue& queue) { return queue.launch<endless::run_long>(items, way, huge, zeros()); });
    }
    const kw::LaunchShape groups{.items = items, .group = 64};
    expect_stopped(
        [&](const kw::Queue& queue) { return queue.launch<endless::meet_in_step>(groups, huge, zeros()); });
    expect_stopped(
        [&](const kw::Queue& queue) { return queue.launch<endless::meet_apart>(groups, huge, zeros()); });
  }
}

TEST(Timeouts, StopAPlainLoopUnderABridge) {
  kw::BridgeOptions options = chain_of({"cpu"});
  options.launch_timeout = 200ms;
  const kw::Bridge bridge(options);
  EXPECT_ERROR(bridge.launch<endless::idle>(1).wait(), "kernel 'endless::idle' timed out");
  auto y = words(3);
  bridge.launch<wild::square>(1, 2, y);
  EXPECT_EQ(y.read(), (Words{81, 0}));
}

TEST(Timeouts, AFaultDoesNotCutShortALowerItem) {
  try {
    kw::Device("cpu").launch<endless::fail_late>(4096, 5'000'000, words(0)).wait();
    ADD_FAILURE() << "every item writes past the end";
  } catch (const kw::KernelError& error) {
    // Item 0 shares a vector with its neighbours, which wait for it.
    EXPECT_EQ(error.item()[0], 0);
  }
}

TEST(Timeouts, NeedNobodyToWait) {
  const kw::Device cpu("cpu");
  const kw::Event runaway = kw::Queue(cpu, {.timeout = limit}).launch<endless::spin>(1, words(0));
  std::promise<void> has_run;
  const kw::Queue other(cpu);
  other.redirect_printf([&](std::string_view) { has_run.set_value(); });
  const kw::Event behind = other.launch<endless::speak>(1);
  has_run.get_future().wait();
  behind.wait();
  EXPECT_EQ(class_of(runaway), FailureClass::kernel_bug);
}

TEST(Timeouts, DoNotCountTheTimeBehindOtherWork) {
  const kw::Device cpu("cpu");
  const kw::Event slow = kw::Queue(cpu, {.timeout = 600ms}).launch<endless::spin>(1, words(0));
  auto y = words(1);
  kw::Queue(cpu, {.timeout = 400ms}).launch<endless::spin>(1, y).wait();
  EXPECT_EQ(y.read(), (Words{1, 1}));
  EXPECT_EQ(class_of(slow), FailureClass::kernel_bug);
}

TEST(Timeouts, NameTheLaunchOfASequence) {
  const kw::Recorder recorder;
  recorder.launch<endless::nothing>(1);
  recorder.launch<endless::spin>(1, words(0));
  recorder.launch<endless::nothing>(1);
  EXPECT_ERROR(kw::Queue(kw::Device("cpu"), {.timeout = 200ms}).replay(recorder.finish()).wait(),
               "endless::spin");
}

TEST(Timeouts, StopALaunchOfTooManyItems) {
  const kw::Queue queue(kw::Device("cpu"), {.timeout = limit});
  EXPECT_EQ(class_of(queue.launch<endless::nothing>(std::size_t{1} << 60U)), FailureClass::kernel_bug);
}

TEST(Timeouts, MustBePositiveAndMayBeHuge) {
  const kw::Device cpu("cpu");
  EXPECT_ERROR(kw::Queue(cpu, {.timeout = 0s}), "timeout must be positive");
  EXPECT_ERROR(kw::Queue(cpu, {.timeout = -1s}), "it is -1 s");
  const kw::Event runaway =
      kw::Queue(cpu, {.timeout = std::chrono::nanoseconds::max()}).launch<endless::spin>(1, words(0));
  auto y = words(1);
  const kw::Event behind = cpu.launch<endless::spin>(1, y);
  std::this_thread::sleep_for(120ms);
  EXPECT_FALSE(runaway.ready());

  cpu.reset({.wait_for_completion = false});
  EXPECT_EQ(class_of<kw::CancelledError>(runaway), FailureClass::transient);
  EXPECT_EQ(class_of<kw::CancelledError>(behind), FailureClass::transient);
  EXPECT_EQ(y.read(), (Words{1, 0}));
}

TEST(Timeouts, HoldAcrossForkAndExit) {
#if UNDER_SANITIZER
  GTEST_SKIP() << "TSan refuses new threads after a fork, and ASan's allocator may be left locked by one";
#endif
  const kw::Queue queue(kw::Device("cpu"), {.timeout = limit});
  const kw::Event before = queue.launch<endless::spin>(1, words(0));
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool was_stopped = class_of(queue.launch<endless::spin>(1, words(0))).has_value();
    queue.launch<endless::spin>(1, words(0));
    std::exit(was_stopped ? 7 : 1);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 7) << status;
  EXPECT_EQ(class_of(before), FailureClass::kernel_bug);
}

/// Leaves the device with a kernel that never ends, so it runs in a process of its own.
[[noreturn]] void give_up(const char* name, void (*hang_kernels)(bool)) {
  const kw::Device device(name);
  const kw::Queue queue(device, {.timeout = 500ms});
  auto y = words(1);
  queue.launch<endless::spin>(1, y).wait();
  EXPECT_EQ(y.read(), (Words{1, 1})) << "compiling does not count";

  if (hang_kernels != nullptr) hang_kernels(true);
  auto stuck = words(hang_kernels != nullptr ? 1 : 0);
  const kw::Event runaway = queue.launch<endless::spin>(1, stuck);
  const kw::Event follower = device.launch<endless::spin>(1, stuck);
  const kw::Event behind = queue.launch<endless::spin>(1, kw::Buffer{Words(1 << 20, 1)});
  std::jthread([&] { EXPECT_EQ(class_of<kw::DeviceError>(follower), FailureClass::device_lost); }).join();
  EXPECT_EQ(class_of(runaway), FailureClass::device_lost);
  EXPECT_ERROR(runaway.wait(), std::string("'endless::spin' timed out on ") + name);
  EXPECT_EQ(class_of<kw::DeviceError>(behind), FailureClass::device_lost);
  EXPECT_EQ(error_of<kw::DeviceError>([&] { behind.wait(); }).find("timed out"), std::string::npos);
  EXPECT_EQ(device.health(), kw::Health::unhealthy);
  EXPECT_EQ(y.read(), (Words{1, 1}));
  device.trim_memory_pool();
  EXPECT_ERROR(device.initialize(), "still runs a kernel that could not be stopped");
  if (hang_kernels != nullptr) {
    hang_kernels(false);
    // The test driver does a little of its work at each query.
    for (int attempt = 0; attempt < 1000 && error_of([&] { device.initialize(); }) != "(no error)";)
      ++attempt;
    queue.launch<endless::spin>(1, y).wait();
    EXPECT_EQ(y.read(), (Words{1, 2}));
  }
  std::exit(::testing::Test::HasFailure() ? 1 : 7);
}

TEST(DriversTimeouts, GiveUpAnOpenClDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(give_up("opencl:0", nullptr), ::testing::ExitedWithCode(7), "");
}

TEST(DriversTimeouts, GiveUpACudaDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  void* const hang = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), "hang_kernels");
  EXPECT_EXIT(give_up("cuda:0", reinterpret_cast<void (*)(bool)>(hang)), ::testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace timeout_tests
