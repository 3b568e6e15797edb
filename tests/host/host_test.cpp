// The host runner is the oracle of other suites, so it is held to results worked out by other means.
#include <kernway/host.hpp>

#include <array>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace {

KW_KERNEL void saxpy(float a, std::span<const float, 3> x, float* y) {
  y[kw::global_id()] += a * x[kw::global_id()];
}

KW_KERNEL void sum_groups(std::span<const int> values, std::span<int> sums) {
  const std::span<int> partial = kw::dynamic_shared<int>();
  const std::size_t local = kw::local_id();
  partial[local] = values[kw::global_id()];
  for (std::size_t step = 1; step < kw::group_size(); step *= 2) {
    if (local % (2 * step) != 0) return;
    kw::barrier();
    if (kw::global_id() + step < kw::global_size()) partial[local] += partial[local + step];
  }
  sums[kw::group_id()] = partial[0];
}

std::vector<int> sums_of_first_70() {
  std::vector<int> values(70);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int> sums(3);
  kw::run_on_host<sum_groups>({.items = 70, .group = 32, .shared_bytes = 32 * sizeof(int)}, values, sums);
  return sums;
}

TEST(Host, TakesContainersForSpansAndPointers) {
  std::vector<float> y = {10, 20, 30};
  kw::run_on_host<saxpy>(3, 2, std::vector<float>{1, 2, 3}, y);
  kw::run_on_host<saxpy>(2, 1.0F, std::array<float, 3>{1, 1, 1}, y.data() + 1);
  EXPECT_EQ(y, (std::vector<float>{12, 25, 37}));
}

TEST(Host, VisitsEachItemOfRaggedGroupsOnce) {
  for (const bool with_barrier : {false, true}) {
    std::vector<int> visits(5 * 4 * 3);
    kw::for_each_host_item({.items = {5, 4, 3}, .group = {2, 3, 2}}, [&] {
      if (with_barrier) kw::barrier();
      ++visits.at((kw::global_id(2) * 4 + kw::global_id(1)) * 5 + kw::global_id(0));
      EXPECT_EQ(kw::group_count(0) * 100 + kw::group_count(1) * 10 + kw::group_count(2), 322U);
    });
    EXPECT_EQ(visits, std::vector<int>(60, 1));
  }
}

TEST(Host, ChoosesAGroupByTheNumberOfDimensions) {
  const auto group_for = [](kw::Extent items) {
    std::array<std::size_t, 3> group{};
    kw::for_each_host_item({.items = items},
                           [&] { group = {kw::group_size(0), kw::group_size(1), kw::group_size(2)}; });
    return group;
  };
  EXPECT_EQ(group_for(1), (std::array<std::size_t, 3>{256, 1, 1}));
  EXPECT_EQ(group_for({1, 1}), (std::array<std::size_t, 3>{16, 16, 1}));
  EXPECT_EQ(group_for({1, 1, 1}), (std::array<std::size_t, 3>{8, 8, 4}));
}

TEST(Host, ReturnedAndAbsentItemsCountAsArrived) {
  EXPECT_EQ(sums_of_first_70(), (std::vector{496, 1520, 399}));
}

TEST(Host, NoItemPassesABarrierEarly) {
  std::vector<std::size_t> order;
  kw::for_each_host_item({.items = 4}, [&] {
    for (std::size_t round = 0; round < std::array<std::size_t, 4>{1, 2, 1, 3}[kw::local_id()]; ++round) {
      if (round > 0) kw::barrier();
      order.push_back(round * 10 + kw::local_id());
    }
  });
  EXPECT_EQ(order, (std::vector<std::size_t>{0, 1, 2, 3, 11, 13, 23}));
}

TEST(Host, DynamicSharedMemoryIsAlignedAndSized) {
  kw::for_each_host_item({.items = 1, .shared_bytes = 20}, [] {
    EXPECT_EQ(kw::dynamic_shared<double>().size(), 2U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(kw::dynamic_shared<char>().data()) % 64, 0U);
  });
}

TEST(Host, AnExceptionEndsTheLaunchAndLeavesNoTrace) {
  for (const std::size_t thrower : {0, 5}) {
    const auto item = [&] {
      kw::barrier();
      if (kw::local_id() == thrower) throw std::out_of_range("from an item");
      kw::barrier();
    };
    EXPECT_THROW(kw::for_each_host_item({.items = 9}, item), std::out_of_range);
    EXPECT_EQ(kw::global_size(), 1U);
    EXPECT_EQ(sums_of_first_70()[2], 399);
  }
}

TEST(Host, ThreadsRunLaunchesIndependently) {
  std::vector<int> other;
  std::thread thread([&] { other = sums_of_first_70(); });
  const std::vector<int> own = sums_of_first_70();
  thread.join();
  EXPECT_EQ(other, own);
}

TEST(Host, NoItemsIsNoWorkAndABadShapeThrows) {
  const auto never = [] { ADD_FAILURE() << "an item ran"; };
  kw::for_each_host_item({.items = {4, 0}}, never);
  EXPECT_THROW(kw::for_each_host_item({.items = 4, .group = 0}, never), kw::Error);
  EXPECT_THROW(kw::for_each_host_item({}, never), kw::Error);
}

}  // namespace
