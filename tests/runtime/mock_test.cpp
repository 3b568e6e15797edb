// What only a device with little memory, or with failures on demand, can show.
#include <sys/wait.h>
#include <unistd.h>

#include "../support/sanitizers.hpp"
#include "runtime/access.hpp"
#include "runtime/buffer_state.hpp"
#include "support.hpp"

namespace {

using enum kw::FailureClass;

constexpr std::size_t mib = 1 << 20;

kw::Buffer<int> filled_on(const kw::Device& device, std::size_t bytes, int value) {
  kw::Buffer<int> buffer(bytes / sizeof(int));
  device.launch<fill>(buffer.size(), value, buffer);
  return buffer;
}

bool holds(const kw::Buffer<int>& buffer, int value) {
  return buffer.read() == std::vector(buffer.size(), value);
}

const kw::detail::BufferState& state_of(kw::Buffer<int>& buffer) {
  return *kw::detail::Access::state(buffer.untyped()).buffer;
}

TEST(Pool, GivesUpWhatALargerBufferNeeds) {
  const MockDevice device({.memory = 10 * mib});
  filled_on(device, 6 * mib, 1);
  const kw::Buffer<int> nine = filled_on(device, 9 * mib, 2);
  EXPECT_TRUE(contains(error_of<kw::OutOfMemoryError>([&] { return filled_on(device, 11 * mib, 3); }),
                       "has no room for a buffer of 11534336 bytes"));
  EXPECT_EQ(device.memory_statistics().bytes_downloaded, 0U);
  EXPECT_TRUE(holds(nine, 2));
  EXPECT_TRUE(holds(filled_on(device, 10 * mib, 4), 4));
  EXPECT_EQ(device.health(), kw::Health::healthy);
}

TEST(Pool, LetsNoSmallBufferPinALargeBlock) {
  const MockDevice device({.memory = 16 * mib});
  filled_on(device, 10 * mib, 1);
  const kw::Buffer<int> one = filled_on(device, mib, 2);
  const kw::Buffer<int> twelve = filled_on(device, 12 * mib, 3);
  EXPECT_EQ(device.memory_statistics().bytes_in_use, 13 * mib);
  EXPECT_EQ(device.memory_statistics().bytes_downloaded, 0U);
  EXPECT_EQ(device.sensors().free_memory_bytes, 3 * mib);
}

TEST(Pool, WastesNoRoomThatALaunchNeeds) {
  const MockDevice device({.memory = 25 * mib});
  filled_on(device, 13 * mib + mib / 2, 1);
  const kw::Buffer<int> first = filled_on(device, 12 * mib, 2);
  const kw::Buffer<int> second = filled_on(device, 12 * mib, 3);
  EXPECT_EQ(device.memory_statistics().bytes_in_use, 24 * mib);
}

TEST(Pool, HandsABusyBlockToAnotherQueueOnlyWhenFullAndThenInOrder) {
  for (const std::uint64_t memory : {4096, 8192}) {
    const MockDevice device({.memory = memory});
    filled_on(device, 4096, 9);
    kw::Buffer<int> fours(1024);
    kw::Queue(device).launch<fill>(1024, 4, fours).wait();
    EXPECT_EQ(device.launches_run(), memory == 4096 ? 2U : 1U);
    device.synchronize();
    EXPECT_TRUE(holds(fours, 4));
  }
}

TEST(Pool, KeepsNoMoreThanItsLimit) {
  const MockDevice device;
  device.set_memory_pool_limit(10'000);
  for (const std::size_t bytes : {8192, 2048, 4096}) filled_on(device, bytes, 1);
  device.synchronize();
  EXPECT_EQ(device.memory_statistics().bytes_pooled, 2048U + 4096U);
  EXPECT_EQ(device.bytes_allocated(), 2048U + 4096U);
  device.set_memory_pool_limit(0);
  EXPECT_EQ(device.bytes_allocated(), 0U);
}

TEST(Pool, EvictsSpareCopiesFirstAndThenTheLeastRecentlyUsed) {
  const MockDevice device({.memory = std::uint64_t{3} * 4096});
  const kw::Buffer<int> oldest = filled_on(device, 4096, 1);
  const kw::Buffer<int> newer = filled_on(device, 4096, 2);
  const kw::Buffer<int> also_on_host = filled_on(device, 4096, 3);
  EXPECT_TRUE(holds(also_on_host, 3));
  const kw::Buffer<int> fourth = filled_on(device, 4096, 4);
  EXPECT_EQ(device.calls(Operation::download), 1U);
  const kw::Buffer<int> fifth = filled_on(device, 4096, 5);
  EXPECT_EQ(device.calls(Operation::download), 2U);
  EXPECT_TRUE(holds(oldest, 1));
  EXPECT_EQ(device.calls(Operation::download), 2U);
  EXPECT_TRUE(holds(newer, 2) && holds(also_on_host, 3) && holds(fourth, 4) && holds(fifth, 5));
}

TEST(Pool, RefusesALaunchWhoseBuffersDoNotFitTogetherAndLosesNothing) {
  const MockDevice device({.memory = 6000});
  const kw::Buffer<int> in = filled_on(device, 4096, 1);
  kw::Buffer<int> out(1024, 2);
  EXPECT_THROW(device.launch<copy>(1024, in, out), kw::OutOfMemoryError);
  EXPECT_TRUE(holds(in, 1) && holds(out, 2));
  EXPECT_NO_THROW(device.synchronize());
}

TEST(Pool, MakesRoomWhenTheDriverItselfRunsOut) {
  const MockDevice device;
  for (const Operation operation : {Operation::prepare, Operation::launch}) {
    filled_on(device, mib, 1);
    device.inject({.operation = operation, .failure_class = resource, .at_once = true});
    EXPECT_TRUE(holds(filled_on(device, 256, 2), 2));
    EXPECT_EQ(device.bytes_allocated(), 256U);

    const kw::Buffer<int> idle = filled_on(device, mib, 3);
    device.trim_memory_pool();
    device.inject({.operation = operation, .failure_class = resource, .at_once = true});
    EXPECT_TRUE(holds(filled_on(device, 256, 4), 4) && holds(idle, 3));
    EXPECT_EQ(device.bytes_allocated(), 256U);
  }
}

TEST(Replicas, OfZerosNeedNoHostMemory) {
  const MockDevice device;
  kw::Buffer<int> zeros(1000), out(1000, 1);
  device.launch<copy>(1000, zeros, out);
  EXPECT_TRUE(holds(out, 0));
  EXPECT_FALSE(state_of(zeros).host_memory);
}

TEST(Replicas, HonourALargeAlignment) {
  const MockDevice device;
  kw::UntypedBuffer buffer(10, 4, 8192);
  device.launch<fill>(10, 1, buffer).wait();
  EXPECT_EQ(device.last_address() % 8192, 0U);
}

TEST(Replicas, GoStraightToAPeerThatReachesThem) {
  const MockDevice source, near({.reaches_peers = true}), far;
  const kw::Buffer<int> in = filled_on(source, 400, 5);
  kw::Buffer<int> out(100);
  near.launch<copy>(100, in, out);
  EXPECT_TRUE(holds(out, 5));
  EXPECT_EQ(near.memory_statistics().bytes_copied_from_peers, 400U);
  EXPECT_EQ(source.memory_statistics().bytes_downloaded, 0U);
  far.launch<copy>(100, in, kw::Buffer<int>(100));
  EXPECT_EQ(source.memory_statistics().bytes_downloaded, 400U);

  near.inject({.operation = Operation::copy});
  near.launch<copy>(100, filled_on(source, 400, 6), out);
  EXPECT_TRUE(holds(out, 6));
}

TEST(Replicas, OfDisjointViewsWaitForNothingAndMoveNoMore) {
  const MockDevice one, two;
  kw::Buffer<int> all(300, 1);
  one.launch<fill>(100, 2, all.view(0, 100));
  kw::Queue(one).launch<fill>(100, 3, all.view(100, 100));
  two.launch<fill>(100, 4, all.view(200, 100));
  EXPECT_TRUE(holds(all.view(100, 100), 3) && holds(all.view(200, 100), 4));
  EXPECT_EQ(one.launches_run(), 1U);
  EXPECT_EQ(one.memory_statistics().bytes_uploaded, 800U);
  EXPECT_EQ(two.memory_statistics().bytes_uploaded, 400U);
  EXPECT_TRUE(holds(all.view(0, 100), 2));
}

TEST(Replicas, OfVeryManyViewsAreTrackedInBoundedSpace) {
  const MockDevice device;
  kw::Buffer<int> all(4400);
  std::vector<int> expected(all.size());
  std::size_t most = 0;
  for (int i = 0; i < 4400; i += 2) {
    device.launch<fill>(1, i, all.view(i, 1));
    expected[i] = i;
    most = std::max(most, state_of(all).segments.count());
  }
  EXPECT_TRUE(all.read() == expected);
  EXPECT_LE(most, 4100U);
  all.write(expected);
  EXPECT_EQ(state_of(all).segments.count(), 1U);
}

TEST(Replay, RecordsAgainOnlyWhenABufferHasMoved) {
  const MockDevice device({.memory = 4096, .records = true});
  kw::Buffer<unsigned> count(1024);
  const kw::Recorder recorder;
  recorder.launch<multiply_add>(1024, 1, 1, count);
  recorder.launch<multiply_add>(1024, 1, 10, count);
  const kw::Sequence sequence = recorder.finish();
  for (int round = 0; round < 3; ++round) {
    device.replay(sequence);
    kw::Device("cpu").replay(sequence);
  }
  EXPECT_EQ(device.calls(Operation::record), 1U);
  EXPECT_EQ(device.calls(Operation::prepare), 2U);
  filled_on(device, 2048, 0);
  device.replay(sequence);
  EXPECT_EQ(device.calls(Operation::record), 2U);
  EXPECT_EQ(count.read(), std::vector(1024, 77U));
}

TEST(Replay, ThatIsRefusedHalfwaySpoilsItsBuffers) {
  const MockDevice device;
  kw::Buffer<unsigned> count(10);
  const kw::Recorder recorder;
  for (int i = 0; i < 3; ++i) recorder.launch<multiply_add>(10, 1, 1, count);
  device.inject({.operation = Operation::launch, .at_once = true, .after = 1});
  const kw::Event event = device.replay(recorder.finish());
  EXPECT_ERROR(event.wait(), "injected");
  EXPECT_ERROR(count.read(), "injected");
}

TEST(DeviceFailure, OfAnUploadFailsTheLaunchAndIsTriedAgain) {
  const MockDevice device;
  const kw::Buffer<int> in(100, 5);
  kw::Buffer<int> out(100);
  device.inject({.operation = Operation::upload});
  device.launch<copy>(100, in, out);
  const kw::Event second = kw::Queue(device).launch<copy>(100, in, kw::Buffer<int>(100));
  EXPECT_ERROR(second.wait(), "injected");
  EXPECT_ERROR(device.synchronize(), "injected");
  EXPECT_ERROR(out.read(), "injected");
  device.launch<copy>(100, in, out);
  EXPECT_TRUE(holds(out, 5));
}

TEST(DeviceFailure, LeavesNoGarbageToBeReadEvenAfterAWait) {
  const MockDevice device;
  for (const Operation operation : {Operation::upload, Operation::clear, Operation::launch}) {
    kw::Buffer<int> out = operation == Operation::upload ? kw::Buffer<int>(100, 5) : kw::Buffer<int>(100);
    device.inject({.operation = operation});
    const kw::Event event = device.launch<fill>(1, 6, out);
    EXPECT_THROW(event.wait(), kw::DeviceError);
    EXPECT_ERROR(out.read(), "injected");
    out.write(std::vector(100, 7));
    EXPECT_TRUE(holds(out, 7));
  }
}

TEST(DeviceFailure, ThatQueuesNothingChangesNothing) {
  const MockDevice device;
  for (const Operation operation : {Operation::upload, Operation::launch}) {
    kw::Buffer<unsigned> values(100, 5);
    device.inject({.operation = operation, .at_once = true});
    EXPECT_THROW(device.launch<multiply_add>(100, 2, 0, values), kw::DeviceError);
    device.launch<multiply_add>(100, 2, 0, values);
    EXPECT_EQ(values.read(), std::vector(100, 10U));
  }
}

TEST(DeviceFailure, OfADownloadLeavesTheDataOnTheDevice) {
  const MockDevice device({.memory = 4096});
  const kw::Buffer<int> values = filled_on(device, 4096, 5);
  device.inject({.operation = Operation::download});
  EXPECT_ERROR(values.read(), "injected");
  device.inject({.operation = Operation::download});
  EXPECT_ERROR(filled_on(device, 4096, 6), "injected");
  EXPECT_TRUE(holds(values, 5));
}

TEST(DeviceFailure, ForGoodAtLaunchThreeLeavesLaunchFourToAnotherDevice) {
  const MockDevice device;
  const kw::Buffer<int> in(100, 5);
  kw::Buffer<int> saved(100), stranded(100), out(100);
  device.inject({.operation = Operation::launch, .failure_class = device_lost, .after = 2});
  device.launch<copy>(100, in, saved);
  device.launch<copy>(100, in, stranded);
  EXPECT_TRUE(holds(saved, 5));
  EXPECT_THROW(device.launch<copy>(100, in, out).wait(), kw::DeviceError);
  EXPECT_EQ(device.health(), kw::Health::unhealthy);
  EXPECT_ERROR(device.launch<copy>(100, in, saved), "cannot be used: it was lost: injected");

  const kw::Device cpu("cpu");
  cpu.launch<copy>(100, saved, out);
  EXPECT_TRUE(holds(out, 5));
  EXPECT_ERROR(cpu.launch<copy>(100, stranded, out).wait(), "only current copy was on device " + device.id());
  EXPECT_ERROR(stranded.read(), "only current copy");
  stranded.write(in.read());
  EXPECT_TRUE(holds(stranded, 5));
}

TEST(DeviceFailure, DuringADownloadFallsBackOnAnotherCopy) {
  const MockDevice first, second({.reaches_peers = true});
  const kw::Buffer<int> shared = filled_on(first, 400, 5);
  const kw::Buffer<int> stranded = filled_on(first, 400, 6);
  second.launch<copy>(100, shared, kw::Buffer<int>(100));
  first.synchronize();
  first.inject({.operation = Operation::download, .failure_class = device_lost});
  EXPECT_TRUE(holds(shared, 5));
  EXPECT_ERROR(stranded.read(), "only current copy");
  EXPECT_EQ(first.health(), kw::Health::unhealthy);
  EXPECT_EQ(second.health(), kw::Health::healthy);
}

TEST(SlowCalls, HoldUpNoOtherDevice) {
  const MockDevice slow, other;
  for (const Operation operation :
       {Operation::prepare, Operation::upload, Operation::launch, Operation::download}) {
    bool has_run = false;
    slow.intercept(operation,
                   [&] { in_threads(1, [&](unsigned) { has_run = holds(filled_on(other, 400, 1), 1); }); });
    kw::Buffer<int> out(100, 2);
    slow.launch<fill>(100, 3, out);
    EXPECT_TRUE(holds(out, 3) && has_run);
  }
}

TEST(Queues, AreRecycled) {
  const MockDevice device;
  kw::Buffer<unsigned> count(1);
  for (int round = 0; round < 100; ++round) kw::Queue(device).launch<multiply_add>(1, 1, 1, count);
  EXPECT_EQ(count.read()[0], 100U);
  EXPECT_LT(device.queues_made(), 40U);
}

TEST(Fork, GivesANamedErrorForADeviceThatDoesNotSurvive) {
#if UNDER_SANITIZER
  GTEST_SKIP() << "a sanitizer's own locks may be left held by a fork";
#endif
  const MockDevice device;
  kw::Buffer<int> stranded = filled_on(device, 400, 5);
  const kw::Buffer<int> saved = filled_on(device, 400, 6);
  EXPECT_TRUE(holds(saved, 6));
  const pid_t child = ::fork();
  if (child == 0) {
    bool right = contains(error_of([&] { return stranded.read(); }), "child of a fork") &&
                 contains(error_of([&] { return filled_on(device, 4, 0); }), "child of a fork");
    stranded = {};
    device.trim_memory_pool();
    right = right && holds(saved, 6) && holds(filled_on(kw::Device("cpu"), 400, 7), 7);
    ::_exit(right ? 0 : 1);
  }
  int status = 1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(holds(stranded, 5));
}

}  // namespace
