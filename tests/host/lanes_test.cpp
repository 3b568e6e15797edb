// What is particular to the host in subgroups and 16-bit floats. The conformance suite has the rest.
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/host.hpp>

namespace {

using HalfLimits = std::numeric_limits<kw::half>;
static_assert(HalfLimits::max() == 65504 && HalfLimits::lowest() == -65504 && HalfLimits::min() == 0x1p-14);
static_assert(HalfLimits::epsilon() == 0x1p-10 && HalfLimits::denorm_min() == 0x1p-24);
static_assert(HalfLimits::infinity().bits() == 0x7c00 && HalfLimits::quiet_NaN().bits() == 0x7e00);
static_assert(HalfLimits::digits10 == 3 && HalfLimits::max_digits10 == 5 && HalfLimits::round_error() == 0.5);
static_assert(HalfLimits::min_exponent == -13 && HalfLimits::max_exponent == 16);
static_assert(HalfLimits::min_exponent10 == -4 && HalfLimits::max_exponent10 == 4);

using BrainLimits = std::numeric_limits<kw::bfloat16>;
static_assert(BrainLimits::max() == 0x1.fep127 && BrainLimits::min() == 0x1p-126);
static_assert(BrainLimits::epsilon() == 0x1p-7 && BrainLimits::denorm_min() == 0x1p-133);
static_assert(BrainLimits::infinity().bits() == 0x7f80 && BrainLimits::quiet_NaN().bits() == 0x7fc0);
static_assert(BrainLimits::digits10 == 2 && BrainLimits::max_digits10 == 4);
static_assert(BrainLimits::min_exponent10 == -37 && BrainLimits::max_exponent10 == 38);

constexpr kw::half one = 1;
static_assert(std::is_trivial_v<kw::half> && std::is_standard_layout_v<kw::half> && sizeof(one) == 2);
static_assert(std::is_same_v<decltype(one + one), kw::half> && std::is_same_v<decltype(one + 1), float>);
static_assert(std::is_same_v<decltype(one * 0.5), double> && std::is_same_v<decltype(std::exp(one)), float>);
static_assert(std::is_same_v<decltype(one + kw::bfloat16(one)), float>);
static_assert(!std::is_convertible_v<kw::half, kw::bfloat16>);

std::string error_on_host(const std::function<void()>& item) {
  try {
    kw::for_each_host_item({.items = 4}, item);
    return "";
  } catch (const kw::Error& error) {
    return error.what();
  }
}

TEST(HostLanes, APlainCallIsAloneInItsSubgroup) {
  EXPECT_EQ(kw::subgroup_sum(5), 5);
  EXPECT_EQ(kw::subgroup_ballot(true), 1U);
  EXPECT_EQ(kw::subgroup_shuffle(2.5, 1), 2.5);
}

TEST(HostLanes, ACallThatSomeSkipInALoopNeedsOneAfterIt) {
  std::vector<int> counts;
  const auto loop = [&](bool meets_again) {
    for (int pass = 0; pass < 2; ++pass) {
      counts.push_back(kw::subgroup_sum(1));
      if (kw::subgroup_lane() == 0) kw::subgroup_sum(1);
      if (meets_again) kw::subgroup_any(true);
    }
  };
  EXPECT_EQ(error_on_host([&] { loop(true); }), "");
  EXPECT_EQ(counts, std::vector<int>(8, 4));
  EXPECT_NE(error_on_host([&] { loop(false); }).find("some items skip the second"), std::string::npos);
}

int count_lanes() { return kw::subgroup_sum(1); }

TEST(HostLanes, CallsInDifferentFunctionsHaveNoKnownOrder) {
  const std::string error = error_on_host([] {
    if (kw::subgroup_lane() == 0) kw::subgroup_sum(1);
    count_lanes();
  });
  EXPECT_NE(error.find("in different functions"), std::string::npos) << error;
}

}  // namespace
