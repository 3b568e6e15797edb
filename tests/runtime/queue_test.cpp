// Views, queues, sequences and memory, on any device.

#include "support.hpp"

namespace {

using View = DeviceTest;
using Queue = DeviceTest;
using Sequence = DeviceTest;

class Memory : public DeviceTest {
 protected:
  void SetUp() override {
    if (device == kw::Device("cpu")) GTEST_SKIP() << "the CPU has no memory of its own";
  }

  /// Since the test began.
  [[nodiscard]] std::uint64_t uploaded() const {
    return device.memory_statistics().bytes_uploaded - start_.bytes_uploaded;
  }
  [[nodiscard]] std::uint64_t downloaded() const {
    return device.memory_statistics().bytes_downloaded - start_.bytes_downloaded;
  }

 private:
  kw::MemoryStatistics start_ = device.memory_statistics();
};

TEST_F(View, SharesItsBuffersElements) {
  kw::Buffer all{std::array{1, 2, 3, 4, 5, 6}};
  kw::Buffer middle = all.view(1, 4);
  device.launch<fill>(2, 9, middle.view(1, 3));
  EXPECT_EQ(all.read(), (std::vector{1, 2, 9, 9, 5, 6}));
  all.view(4, 2).write(std::array{7, 8});
  EXPECT_EQ(middle.read(), (std::vector{2, 9, 9, 7}));
  device.launch<copy>(2, std::as_const(all).view(4, 2), all.untyped().view(0, 8));
  all = {};
  EXPECT_EQ(middle.read(), (std::vector{8, 9, 9, 7}));
}

TEST_F(View, OfEverySecondElementLosesNoWrite) {
  kw::Buffer values{std::array{1U, 2U, 3U, 4U, 5U}};
  const std::array queues{kw::Queue(device), kw::Queue(cpu), kw::Queue(device)};
  for (const unsigned i : {0, 1, 2}) queues.at(i).launch<multiply_add>(1, -1U, 0, values.view(2 * i, 1));
  EXPECT_EQ(values.read(), (std::vector{-1U, 2U, -3U, 4U, -5U}));
}

TEST_F(View, BoundsTheKernelAndItsFailure) {
  kw::Buffer<int> all(10, 1);
  device.launch<fill>(5, 2, all.view(3, 4));
  EXPECT_EQ(all.view(7, 3).read(), std::vector(3, 1));
  EXPECT_ERROR(all.read(), "out[4], but out has 4 elements");
  all.view(3, 3).write(std::vector(3, 5));
  EXPECT_ERROR(all.read(), "out[4]");
  all.view(6, 1).write(std::vector(1, 5));
  EXPECT_EQ(all.read(), (std::vector{1, 1, 1, 5, 5, 5, 5, 1, 1, 1}));
}

TEST_F(View, RefusesWhatLiesOutsideOrIsMisaligned) {
  kw::Buffer<int> all(10);
  EXPECT_TRUE(all.view(10, 0).empty());
  EXPECT_ERROR(all.view(8, 3), "3 elements from index 8 of a buffer of 10");
  EXPECT_ERROR(all.view(2, 4).view(1, 4), "of a buffer of 4");
  EXPECT_ERROR(all.view(2, SIZE_MAX), "cannot view");
  EXPECT_ERROR(all.view(-1, 2), "negative");
  EXPECT_ERROR(device.launch<fill>(1, 0, all.untyped().view(2, 4)),
               "view from byte 2, but int must be aligned");
}

TEST_F(View, CanBeUsedWhileAnotherIsLent) {
  kw::Buffer<int> all(4);
  all.view(0, 2).update_in_place([&](std::span<int> lent) {
    device.launch<fill>(2, 7, all.view(2, 2));
    lent[0] = all.view(2, 2).read()[1] + 1;
    EXPECT_ERROR(all.view(1, 2).read(), "lent in place");
  });
  EXPECT_EQ(all.read(), (std::vector{8, 0, 7, 7}));
}

TEST_F(Queue, OrdersItselfBehindOtherQueuesAndDevices) {
  const std::array queues{kw::Queue(device), kw::Queue(device), device.default_queue(), kw::Queue(cpu)};
  kw::Buffer<int> value(5000);
  std::vector<kw::Buffer<int>> seen;
  for (int step = 0; step < 32; ++step) {
    queues.at(step % 4).launch<fill>(5000, step, value);
    queues.at(step / 4 % 4).launch<copy>(5000, value, seen.emplace_back(5000));
  }
  for (int step = 0; step < 32; ++step) EXPECT_TRUE(seen[step].read() == std::vector(5000, step)) << step;
}

TEST_F(Queue, TimesLaunchesOnlyIfAsked) {
  kw::Buffer<int> values(1 << 20);
  const kw::Queue timed(device, {.timed = true});
  EXPECT_GT(timed.launch<fill>(values.size(), 1, values).duration().count(), 0);
  EXPECT_ERROR(kw::Queue(device).launch<fill>(1, 1, values).duration(), "{.timed = true}");
  EXPECT_EQ(timed.device(), device);
  EXPECT_NE(timed, device.default_queue());
}

TEST_F(Queue, PassesAFailureToOtherQueuesAndDevices) {
  const kw::Queue first(device), second(device), third(cpu), unrelated(device);
  kw::Buffer<int> a(100), b(100), c(100);
  first.launch<fill>(101, 1, a);
  const kw::Event event = second.launch<copy>(100, a, b);
  unrelated.launch<fill>(100, 1, kw::Buffer<int>(100));
  EXPECT_ERROR(event.wait(), "kernel 'fill'");
  second.launch<copy>(100, a, b);
  third.launch<copy>(100, b, c);
  EXPECT_ERROR(c.read(), "kernel 'fill'");
  EXPECT_NO_THROW(unrelated.synchronize());
  for (const kw::Queue& queue : {third, second, first}) {
    EXPECT_ERROR(queue.synchronize(), "kernel 'fill'");
    EXPECT_NO_THROW(queue.synchronize());
  }
}

TEST_F(Queue, ThatIsDroppedStillRunsAndReportsToItsDevice) {
  kw::Buffer<int> values(10);
  kw::Queue(device).launch<fill>(10, 3, values);
  kw::Queue(device).launch<fill>(2, 3, kw::Buffer<int>(1));
  EXPECT_NO_THROW(kw::Queue(device).synchronize());
  EXPECT_ERROR(device.synchronize(), "out[1]");
  EXPECT_EQ(values.read(), std::vector(10, 3));
}

TEST_F(Queue, HasItsOwnPrintSinkOrElseTheDevices) {
  std::string own, devices;
  const kw::Queue first(device), second(device);
  first.redirect_printf([&](std::string_view text) { own += text; });
  device.redirect_printf([&](std::string_view text) { devices += text; });
  first.launch<say>(1, 1);
  second.launch<say>(1, 2);
  device.redirect_printf({});
  device.synchronize();
  EXPECT_EQ(own, "item 0 says 1\n");
  EXPECT_EQ(devices, "item 0 says 2\n");
}

TEST_F(Queue, NeverWritesIntoTheNextOwnerOfAFreedBlock) {
  const kw::Queue first(device), second(device);
  for (int round = 0; round < 5; ++round) {
    const kw::Event event = first.launch<fill>(1 << 18, 9, kw::Buffer<int>(1 << 18));
    kw::Buffer<int> fours(1 << 18);
    second.launch<fill>(1 << 18, 4, fours).wait();
    event.wait();
    EXPECT_TRUE(fours.read() == std::vector(1 << 18, 4));
  }
}

TEST_F(Sequence, ReplaysOnWhatItsBuffersThenHold) {
  kw::Buffer<unsigned> values(100, 1);
  const kw::Recorder recorder;
  recorder.launch<multiply_add>(100, 2, 0, values);
  recorder.launch<multiply_add>(0, 9, 9, values);
  recorder.launch<multiply_add>(50, 1, 3, values.view(50, 50));
  const kw::Sequence sequence = recorder.finish();
  EXPECT_EQ(sequence.size(), 3U);
  EXPECT_EQ(values.read()[99], 1U);

  device.replay(sequence);
  device.replay(sequence);
  EXPECT_EQ(values.view(49, 2).read(), (std::vector{4U, 13U}));
  values.write(std::vector(100, 10U));
  device.replay(sequence);
  cpu.replay(sequence);
  EXPECT_GT(kw::Queue(device, {.timed = true}).replay(sequence).duration().count(), 0);
  EXPECT_EQ(values.view(49, 2).read(), (std::vector{80U, 101U}));
  EXPECT_TRUE(device.replay(recorder.finish()).ready());
}

TEST_F(Sequence, KeepsItsBuffersAndMayBeDroppedWhileQueued) {
  kw::Buffer<int> out(10);
  const kw::Recorder recorder;
  recorder.launch<copy>(10, kw::Buffer<int>(10, 6), out);
  Blockade blockade(device);
  device.replay(recorder.finish());
  blockade.open();
  EXPECT_EQ(out.read(), std::vector(10, 6));
}

TEST_F(Sequence, LocatesAFaultAndRecoversFromIt) {
  kw::Buffer<int> index(1, 7), table(4, 5), picked(1), out(1);
  const kw::Recorder recorder;
  EXPECT_ERROR(recorder.launch<multiply_add>(1, -1, 0, kw::Buffer<unsigned>(1)), "('factor') is -1");
  recorder.launch<fill>(4, 5, table);
  recorder.launch<gather>(1, index, table, picked);
  recorder.launch<copy>(1, picked, out);
  const kw::Sequence sequence = recorder.finish();
  device.replay(sequence);
  EXPECT_ERROR(out.read(), "kernel 'gather' read table[7]");
  EXPECT_ERROR(device.synchronize(), "in launch 2 of the sequence");
  index.write(std::array{3});
  device.replay(sequence);
  EXPECT_EQ(out.read()[0], 5);
}

TEST_F(Sequence, ServesSeveralThreadsAndQueues) {
  kw::Buffer<unsigned> count(300);
  const kw::Recorder recorder;
  for (int i = 0; i < 3; ++i) recorder.launch<multiply_add>(300, 1, 1, count);
  const kw::Sequence sequence = recorder.finish();
  in_threads(4, [&](unsigned thread) {
    const kw::Queue queue = thread < 2 ? device.default_queue() : kw::Queue(device);
    for (int round = 0; round < 50; ++round) {
      queue.replay(sequence);
      if (round % 10 == 0) {
        EXPECT_EQ(count.read()[299] % 3, 0U);
      }
    }
  });
  EXPECT_EQ(count.read(), std::vector(300, 600U));
}

TEST_F(Memory, MovesOnlyWhatIsNeeded) {
  const kw::Buffer<int> in(1000, 1);
  kw::Buffer<int> out(1000);
  for (int round = 0; round < 3; ++round) kw::Queue(device).launch<copy>(1000, in, out);
  EXPECT_EQ(in.read(), out.read());
  EXPECT_EQ(in.read(), out.read());
  EXPECT_EQ(uploaded(), 4000U);
  EXPECT_EQ(downloaded(), 4000U);

  device.launch<fill>(1000, 2, out);
  out.write(std::vector(1000, 3));
  EXPECT_EQ(downloaded(), 4000U);
  device.launch<fill>(1, 4, out.view(10, 10));
  EXPECT_EQ(out.view(9, 3).read(), (std::vector{3, 4, 3}));
  EXPECT_EQ(uploaded(), 4040U);
  EXPECT_EQ(downloaded(), 4008U);
}

TEST_F(Memory, OfAnEarlierBufferIsCleared) {
  device.launch<fill>(1000, 7, kw::Buffer<int>(1000));
  kw::Buffer<int> zeros(1000);
  device.launch<fill>(1, 0, zeros);
  EXPECT_EQ(zeros.read(), std::vector(1000, 0));
  EXPECT_EQ(uploaded(), 0U);
}

TEST_F(Memory, IsNotAllocatedByASteadyLoop) {
  const kw::Queue other(device);
  const kw::Buffer<int> in(1000, 1);
  kw::Buffer<int> out(1000);
  const auto step = [&] {
    kw::Buffer<int> temporary(1000);
    device.launch<copy>(1000, in, temporary);
    other.launch<copy>(1000, temporary, out);
  };
  step();
  const std::uint64_t allocations = device.memory_statistics().allocations;
  for (int round = 0; round < 300; ++round) step();
  EXPECT_EQ(out.read(), in.read());
  EXPECT_EQ(device.memory_statistics().allocations, allocations);
  EXPECT_EQ(device.memory_statistics().bytes_in_use, 2 * 4096U);
  device.trim_memory_pool();
  EXPECT_EQ(device.memory_statistics().bytes_pooled, 0U);
}

}  // namespace
