#include "support.hpp"

namespace {

class Failure : public DeviceTest {
 protected:
  kw::Event overrun() { return device.launch<fill>(101, 5, spoiled); }

  kw::Buffer<int> spoiled = kw::Buffer<int>(100);
  kw::Buffer<int> other = kw::Buffer<int>(100);
};

class CpuFailure : public Failure {
 protected:
  CpuFailure() { device = cpu; }
};

TEST_F(Failure, EveryWaitThrowsTheLocatedError) {
  const kw::Event event = overrun();
  EXPECT_ERROR(event.duration(), "out[100]");
  EXPECT_TRUE(event.ready());
  try {
    event.wait();
    FAIL();
  } catch (const kw::KernelError& error) {
    EXPECT_TRUE(contains(error.what(), "kernel 'fill'"));
    EXPECT_TRUE(error.location().file.ends_with("kernels.hpp"));
    EXPECT_EQ(error.item(), (std::array<std::size_t, 3>{100, 0, 0}));
  }
  EXPECT_EQ(device.health(), kw::Health::healthy);
}

TEST_F(Failure, ReachesReadersUntilTheBufferIsOverwritten) {
  overrun();
  EXPECT_ERROR(spoiled.read(), "out[100]");
  EXPECT_ERROR(spoiled.read(), "out[100]");
  EXPECT_ERROR(spoiled.update_in_place([](auto) {}), "out[100]");
  spoiled.write(std::vector(100, 3));
  EXPECT_EQ(spoiled.read(), std::vector(100, 3));
}

TEST_F(Failure, SpreadsToLaunchesThatReadItsOutput) {
  kw::Buffer<int> last(100);
  overrun();
  device.launch<copy>(100, spoiled, other);
  const kw::Event event = device.launch<copy>(100, other, last);
  EXPECT_THROW(static_cast<void>(last.read()), kw::KernelError);
  EXPECT_ERROR(event.wait(), "kernel 'fill'");
  const std::vector<int> left = last.read();
  EXPECT_TRUE(device != cpu || left == std::vector(100, 0)) << "the CPU skips such a launch";
}

TEST_F(Failure, SparesInputsAndUnrelatedLaunches) {
  const kw::Buffer<int> in(100, 2);
  device.launch<copy>(101, in, spoiled);
  device.launch<copy>(100, in, other);
  EXPECT_EQ(in.read(), std::vector(100, 2));
  EXPECT_EQ(other.read(), std::vector(100, 2));
}

TEST_F(Failure, SynchronizeReportsEachUnwaitedOneOnce) {
  overrun();
  device.launch<copy>(100, spoiled, other);
  EXPECT_THROW(device.launch<fill>(8, 0, kw::Buffer<int>(7)).wait(), kw::KernelError);
  device.launch<fill>(10, 0, kw::Buffer<int>(9));
  EXPECT_ERROR(device.synchronize(), "out[100]");
  EXPECT_ERROR(device.synchronize(), "out[9]");
  EXPECT_NO_THROW(device.synchronize());
}

TEST_F(Failure, WaitingForItReleasesItsBuffersButNotThoseOfSkippedLaunches) {
  Blockade blockade(device);
  const kw::Event event = overrun();
  device.launch<copy>(100, spoiled, other);
  blockade.open();
  EXPECT_THROW(event.wait(), kw::KernelError);
  EXPECT_NO_THROW(static_cast<void>(spoiled.read()));
  EXPECT_ERROR(other.read(), "out[100]");
  device.launch<copy>(100, spoiled, other);
  EXPECT_EQ(other.read(), spoiled.read());
}

TEST_F(Failure, AKernelRepairsTheBufferOnlyAfterTheErrorWasSeen) {
  overrun();
  device.launch<fill>(1, 6, spoiled).wait();
  EXPECT_ERROR(spoiled.read(), "out[100]");
  device.launch<fill>(0, 6, spoiled);
  EXPECT_ERROR(spoiled.read(), "out[100]");
  device.launch<fill>(100, 6, spoiled);
  EXPECT_EQ(spoiled.read(), std::vector(100, 6));
}

TEST_F(Failure, OnceSeenLetsAWholeChainBeRunAgain) {
  overrun();
  device.launch<copy>(100, spoiled, other);
  EXPECT_ERROR(device.synchronize(), "out[100]");
  device.launch<fill>(100, 6, spoiled);
  device.launch<copy>(100, spoiled, other);
  EXPECT_EQ(other.read(), std::vector(100, 6));
}

TEST_F(Failure, IsNotHiddenByALaterOne) {
  overrun();
  EXPECT_ERROR(device.launch<copy>(2, other.view(0, 1), spoiled).wait(), "in[1]");
  EXPECT_ERROR(spoiled.read(), "out[100]");
}

TEST_F(CpuFailure, IsThatOfTheLowestGroup) {
  constexpr std::size_t count = 200'000;
  std::vector<int> indices(count);
  for (std::size_t i = 3000; i < count; i += 125) indices[i] = static_cast<int>(i);
  const kw::Buffer bad{indices};
  kw::Buffer<int> out(count);
  for (int round = 0; round < 50; ++round) {
    EXPECT_ERROR(device.launch<gather>(count, bad, other, out).wait(), "table[3000]");
    EXPECT_ERROR(device.launch<gather>({.items = count, .group = 7}, bad, other, out).wait(), "table[3000]");
  }
}

TEST_F(CpuFailure, StopsAnEndlessLaunch) {
  EXPECT_ERROR(device.launch<fill>(std::size_t{1} << 62, 1, spoiled).wait(), "out[100]");
}

TEST_F(Failure, OfThePrintSinkFailsTheLaunch) {
  device.redirect_printf([](std::string_view) { throw std::length_error("full"); });
  const kw::Event event = device.launch<say>(50, 1);
  device.redirect_printf({});
  EXPECT_THROW(event.wait(), std::length_error);
}

}  // namespace
