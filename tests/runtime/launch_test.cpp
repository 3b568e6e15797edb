#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "support.hpp"

namespace {

class Launch : public DeviceTest {
 protected:
  std::vector<std::size_t> group_of(const kw::LaunchShape& shape) {
    kw::Buffer<std::size_t> out(4);
    device.launch<report_group>(shape, out);
    return out.read();
  }
};

class CpuLaunch : public Launch {
 protected:
  CpuLaunch() { device = cpu; }
};

TEST_F(CpuLaunch, VisitsEveryItemOnce) {
  std::mt19937 random(1);
  const auto up_to = [&](unsigned most) { return 1 + random() % most; };
  for (int round = 0; round < 300; ++round) {
    const std::array shapes{kw::Extent(up_to(100'000)), kw::Extent(up_to(40)),
                            kw::Extent(up_to(5000), up_to(9)), kw::Extent(up_to(4), up_to(3000)),
                            kw::Extent(up_to(40), up_to(40), up_to(40))};
    const kw::Extent items = shapes.at(round % shapes.size());
    const kw::Extent group = round % 2 == 0 ? kw::Extent() : kw::Extent(up_to(40), up_to(5), up_to(5));
    kw::Buffer<int> visits(items[0] * items[1] * items[2]);
    device.launch<visit>({.items = items, .group = group}, visits);
    ASSERT_TRUE(visits.read() == std::vector(visits.size(), 1)) << "round " << round;
  }
}

TEST_F(CpuLaunch, ChoosesAGroupByItsDimensions) {
  using Sizes = std::vector<std::size_t>;
  EXPECT_EQ(group_of({.items = 5}), (Sizes{256, 1, 1, 0}));
  EXPECT_EQ(group_of({.items = {5, 1}}), (Sizes{16, 16, 1, 0}));
  EXPECT_EQ(group_of({.items = {5, 5, 5}}), (Sizes{8, 8, 4, 0}));
  EXPECT_EQ(group_of({.items = {5, 5}, .group = {32, 32}, .shared_bytes = 1 << 20}),
            (Sizes{32, 32, 1, 1 << 20}));
}

TEST_F(Launch, GivesEachThreadItsOwnSharedMemory) {
  std::vector<int> values(64 * 2000);
  std::iota(values.begin(), values.end(), 0);
  kw::Buffer buffer{values};
  device.launch<reverse_groups>({.items = values.size(), .group = 64}, buffer);
  for (auto group = values.begin(); group != values.end(); group += 64) std::reverse(group, group + 64);
  EXPECT_TRUE(buffer.read() == values);
}

TEST_F(CpuLaunch, RefusesShapesPastTheLimits) {
  constexpr std::size_t huge = std::size_t{1} << 32;
  kw::Buffer<int> values(64);
  EXPECT_ERROR(device.launch<nothing>(kw::LaunchShape{}), "gives no items");
  EXPECT_ERROR(device.launch<nothing>(-4), "negative");
  EXPECT_ERROR(device.launch<nothing>({huge, huge}), "4294967296 x 4294967296 items are too many");
  EXPECT_ERROR(device.launch<nothing>({.items = 1, .group = {33, 32}}),
               "33 x 32, but a group holds from 1 to 1024");
  EXPECT_ERROR(device.launch<nothing>({.items = 1, .group = {huge, huge}}), "from 1 to 1024");
  EXPECT_ERROR(device.launch<nothing>({.items = 1, .group = 0}), "at least 1 item");
  EXPECT_ERROR(device.launch<reverse_groups>({.items = 64, .shared_bytes = 1 << 20}, values),
               "256 bytes of KW_SHARED");
  EXPECT_ERROR(device.launch<reverse_groups>({.items = 64, .shared_bytes = SIZE_MAX}, values),
               "1048576 bytes in all");
  EXPECT_ERROR(device.launch<report_group>(1, kw::Buffer<std::size_t>(5)), "exactly 4 elements, but has 5");
  EXPECT_NO_THROW(device.launch<nothing>({huge, huge, 0}).wait());
}

TEST_F(Launch, ConvertsNumbersThatFit) {
  kw::Buffer<double> out(7);
  device.launch<echo_numbers>(1, -128, 65535L, std::size_t{2147483647}, 7, true, 2, 0.5F, out);
  EXPECT_EQ(out.read(), (std::vector<double>{-128, 65535, 2147483647, 7, 1, 2, 0.5}));
  device.launch<echo_numbers>(1, 'a', 0, INT32_MIN, UINT64_MAX, 0, HUGE_VAL, -3, out);
  EXPECT_EQ(out.read(), (std::vector<double>{97, 0, INT32_MIN, 0x1p64, 0, HUGE_VAL, -3}));
}

TEST_F(Launch, RefusesNumbersThatDoNotFit) {
  kw::Buffer<double> out(7);
  EXPECT_ERROR(device.launch<echo_numbers>(1, -129, 0, 0, 0, 0, 0, 0, out), "argument 1 ('a') is -129");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 128, 0, 0, 0, 0, 0, 0, out), "('a') is 128");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 0, 65536, 0, 0, 0, 0, 0, out), "('b') is 65536");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 0, 0, SIZE_MAX, 0, 0, 0, 0, out),
               "('c') is 18446744073709551615");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 0, 0, 0, -1, 0, 0, 0, out), "('d') is -1");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 0, 0, 0, 0, 2, 0, 0, out), "('e') is 2");
  EXPECT_ERROR(device.launch<echo_numbers>(1, 0, 0, 0, 0, 0, 1e39, 0, out), "('f') is 1e+39");
}

TEST_F(Launch, CopiesAndAlignsStructs) {
  kw::Buffer<double> out(4);
  Wide wide{11};
  Blockade blockade(device);
  device.launch<echo_structs>(1, 'x', Padded{3, 0.5}, Mode::down, wide, out);
  wide.value = 0;
  blockade.open();
  EXPECT_EQ(out.read(), (std::vector<double>{120, 3.5, -3, 11}));
}

TEST_F(Launch, TakesOneBufferTwice) {
  kw::Buffer<float> both(1000, 1.5F);
  device.launch<saxpy>(both.size(), 2.0, both, both);
  EXPECT_EQ(both.read(), std::vector(1000, 4.5F));
}

TEST_F(Launch, RunsInOrderPastTheLengthOfTheQueue) {
  kw::Buffer<unsigned> values(70);
  unsigned expected = 0;
  for (unsigned step = 0; step < 10'000; ++step) {
    device.launch<multiply_add>(values.size(), 31, step, values);
    expected = expected * 31 + step;
  }
  EXPECT_EQ(values.read(), std::vector(70, expected));
}

TEST_F(CpuLaunch, ReturnsAtOnceAndFinishesWithoutAWait) {
  Blockade blockade(device);
  const kw::Event event = device.launch<fill>(1 << 16, 1, kw::Buffer<int>(1 << 16));
  EXPECT_FALSE(event.ready());
  blockade.open();
  while (!event.ready()) std::this_thread::yield();
  EXPECT_ERROR(event.duration(), "was not timed");
  EXPECT_TRUE(kw::Event().ready());
}

TEST_F(CpuLaunch, CanBeAwaitedOnTheSmallestStack) {
  kw::Buffer<unsigned> values(1000);
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, 128 << 10);
  const auto body = [](void* buffer) -> void* {
    kw::Device("cpu").launch<multiply_add>(1000, 1, 3, *static_cast<kw::Buffer<unsigned>*>(buffer)).wait();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(::pthread_create(&thread, &attributes, body, &values), 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);
  EXPECT_EQ(values.read(), std::vector(1000, 3U));
}

TEST_F(Launch, PrintsWholeCalls) {
  std::multiset<std::string> printed;
  device.redirect_printf([&](std::string_view text) { printed.emplace(text); });
  device.launch<say>(2000, -4).wait();
  device.redirect_printf({});
  std::multiset<std::string> expected;
  for (int item = 0; item < 2000; ++item) expected.insert("item " + std::to_string(item) + " says -4\n");
  EXPECT_TRUE(printed == expected);
}

TEST_F(Launch, FindsTheMathLibrary) {
  kw::Buffer<double> values(100, 0.7);
  device.launch<tangent>(values.size(), values);
  for (const double value : values.read()) EXPECT_DOUBLE_EQ(value, std::tan(0.7));
}

TEST_F(CpuLaunch, IgnoresAndKeepsTheCallersFloatingPointEnvironment) {
  constexpr float smallest_normal = std::numeric_limits<float>::min();
  const kw::Buffer a{std::array{1.0F, smallest_normal}};
  const kw::Buffer b{std::array{3.0F, 4.0F}};
  kw::Buffer<float> out(2);
  for (int round = 0; round < 200; ++round) {
    std::fesetround(FE_DOWNWARD);
#if defined(__x86_64__)
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
    device.launch<divide>(2, a, b, out).wait();
    const int rounding = std::fegetround();
    std::fesetenv(FE_DFL_ENV);
    ASSERT_EQ(rounding, FE_DOWNWARD);
    ASSERT_EQ(out.read(), (std::vector{1.0F / 3.0F, smallest_normal / 4}));
  }
}

}  // namespace
