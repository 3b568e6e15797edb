#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include "kernels.hpp"
#include "strict_kernels.hpp"
#include "support.hpp"

namespace {

using kw::DeviceVerdict;
using Floats = std::vector<float>;

template <class T>
kw::Buffer<T> buffer_of(std::initializer_list<T> values) {
  return kw::Buffer{std::vector<T>(values)};
}

float steps_from(float value, int steps) { return std::bit_cast<float>(std::bit_cast<int>(value) + steps); }

class Verify : public WithFakeDevices {
 protected:
  /// Options that compare the CPU with a device that leaves these values at the start of that argument.
  template <class T>
  static kw::VerifyOptions leaving(int argument, const std::vector<T>& values,
                                   std::optional<kw::Tolerance> tolerance = {}) {
    std::string patch;
    std::size_t offset = 0;
    for (const std::byte byte : std::as_bytes(std::span(values))) {
      patch += std::to_string(argument) + " " + std::to_string(offset++) + " " +
               std::to_string(static_cast<int>(byte)) + " ";
    }
    ::setenv("FAKE_PATCH", patch.c_str(), 1);
    return {.devices = {kw::Device("fake:2")}, .tolerance = tolerance};
  }

  /// Whether `actual` passes for `expected` as the result of `y += 1 * x`.
  template <auto kernel>
  static bool passes(float expected, float actual, std::optional<kw::Tolerance> tolerance = {}) {
    return kw::verify<kernel>(leaving(2, Floats{actual}, tolerance), 1, 1, buffer_of({-0.0F}),
                              buffer_of({expected}))
        .passed;
  }
};

TEST_F(Verify, RunsEverywhereAndLeavesTheBuffers) {
  const kw::Buffer<float> x(100, 2.0F);
  kw::Buffer<float> y(100, 1.0F);
  const kw::Verification result = kw::verify<saxpy>(100, 3.0F, x, y);
  EXPECT_TRUE(result) << to_string(result);
  EXPECT_EQ(result.reference, kw::Device("cpu"));
  std::string verdicts;
  for (const auto& run : result.devices)
    verdicts += std::string(to_string(run.verdict)) + " " + run.reason + ",";
  EXPECT_EQ(verdicts,
            "reference ,agrees ,agrees ,agrees ,passed_over it only does sums,agrees ,"
            "passed_over it is unhealthy: its fan fell off,");
  EXPECT_EQ(y.read(), Floats(100, 1.0F));

  EXPECT_TRUE(kw::verify<saxpy>({.keep_results = true}, {.items = 100, .group = 10}, 3.0F, x, y));
  EXPECT_EQ(y.read(), Floats(100, 7.0F));
}

TEST_F(Verify, CountsListsAndMeasuresDifferences) {
  kw::VerifyOptions options = leaving(2, Floats{2, 3, 2, steps_from(2, 1), -2, 2.5});
  options.max_differences = 2;
  options.keep_results = true;
  kw::Buffer<float> y(9, 1.0F);
  const kw::Verification result = kw::verify<saxpy>(options, {9, 1}, 1, y, y);
  EXPECT_FALSE(result);
  ASSERT_EQ(result.devices.size(), 2U);
  EXPECT_EQ(result.devices[1].verdict, DeviceVerdict::differs);
  const kw::BufferComparison& buffer = result.devices[1].buffers.at(0);
  EXPECT_EQ(buffer.differing_elements, 3U);
  ASSERT_EQ(buffer.first_differences.size(), 2U);
  EXPECT_EQ(buffer.first_differences[1].index, 4U);
  EXPECT_EQ(std::get<float>(buffer.first_differences[1].actual), -2);
  EXPECT_EQ(buffer.max_absolute_error, 4);
  EXPECT_EQ(buffer.max_relative_error, 2);
  EXPECT_EQ(buffer.max_ulp_error, 2.0 * std::bit_cast<int>(2.0F));
  EXPECT_CONTAINS(to_string(result), "y[1] is 3, expected 2");
  EXPECT_EQ(y.read(), Floats(9, 1.0F));
}

TEST_F(Verify, ViewsStayAliased) {
  const std::vector<int> start{0, 1, 2, 3, 4, 5, 6};
  kw::Buffer all{start};
  const kw::VerifyOptions options{.devices = {kw::Device("fake:1")}, .keep_results = true};
  const kw::Verification result =
      kw::verify<chain>(options, 1, all.view(1, 3), all.view(2, 2), all.view(3, 2));
  EXPECT_TRUE(result) << to_string(result);
  EXPECT_EQ(all.read(), (std::vector{0, 1, 2, 26, 4, 5, 6}));
  EXPECT_TRUE(kw::verify<chain>(options, 0, all, all.view(2, 0), kw::Buffer<int>()));
}

TEST_F(Verify, TolerancesFollowTheKernel) {
  EXPECT_FALSE(passes<strict_saxpy>(1.1F, steps_from(1.1F, 1)));
  EXPECT_TRUE(passes<saxpy>(1.1F, steps_from(1.1F, 64)));
  EXPECT_FALSE(passes<saxpy>(1.1F, steps_from(1.1F, 65)));
  EXPECT_TRUE(kw::verify<strict_exp>(leaving(0, Floats{steps_from(1, 8)}), 1, buffer_of({0.0F})));
  const auto dot_passes = [](int steps) {
    return kw::verify<dot>(leaving(2, Floats{steps_from(1.1F, steps)}), 1, buffer_of({1.1F}),
                           buffer_of({1.0F}), buffer_of({0.0F}));
  };
  EXPECT_TRUE(dot_passes(1024));
  EXPECT_FALSE(dot_passes(1025));
  EXPECT_FALSE(
      kw::verify<total>(leaving(1, Floats{steps_from(1.1F, 1)}), 1, buffer_of({1.1F}), buffer_of({0.0F})));
  const std::vector<double> nearly_one{steps_from(1, 1)};
  EXPECT_TRUE(kw::verify<widen>(leaving(1, nearly_one), 1, buffer_of({3.0F}), buffer_of({0.0})));
  EXPECT_FALSE(kw::verify<third>(leaving(0, nearly_one), 1, buffer_of({3.0})));

  const kw::Module fast(TEST_FOLDER "/kernels.hpp", {.math = kw::MathMode::fast, .kernels = {"third"}});
  const std::vector<kw::Argument> arguments{buffer_of({3.0})};
  EXPECT_TRUE(
      kw::verify(leaving(0, std::vector{1 + 4096 * DBL_EPSILON}), fast.kernel("third"), 1, arguments));
  EXPECT_FALSE(kw::verify(leaving(0, nearly_one), fast.kernel("third"), 1, buffer_of({3.0})));
}

TEST_F(Verify, AGivenToleranceReplacesTheDefault) {
  EXPECT_FALSE(passes<saxpy>(1.1F, steps_from(1.1F, 1), kw::Tolerance{}));
  EXPECT_TRUE(passes<strict_saxpy>(1.1F, steps_from(1.1F, 3), kw::Tolerance{.ulp = 3}));
  EXPECT_FALSE(passes<saxpy>(1.1F, steps_from(1.1F, 4), kw::Tolerance{.ulp = 3}));
  EXPECT_TRUE(passes<saxpy>(-8, -11, kw::Tolerance{.relative = 0.25, .absolute = 1}));
  EXPECT_FALSE(passes<saxpy>(-8, -11.5, kw::Tolerance{.relative = 0.25, .absolute = 1}));
  EXPECT_CONTAINS(error_of([] { passes<saxpy>(1, 1, kw::Tolerance{.relative = -1}); }), "tolerance.relative");
}

TEST_F(Verify, SpecialValues) {
  const kw::Tolerance anything{.ulp = 1e30, .relative = 1e30, .absolute = 1e300};
  EXPECT_TRUE(passes<strict_saxpy>(NAN, -steps_from(NAN, 5)));
  EXPECT_FALSE(passes<saxpy>(NAN, 1, anything));
  EXPECT_FALSE(passes<saxpy>(1, NAN, anything));
  EXPECT_TRUE(passes<saxpy>(INFINITY, INFINITY));
  EXPECT_FALSE(passes<saxpy>(INFINITY, -INFINITY, anything));
  EXPECT_FALSE(passes<saxpy>(FLT_MAX, INFINITY, anything));
  EXPECT_TRUE(passes<saxpy>(0.0F, -0.0F));
  EXPECT_FALSE(passes<strict_saxpy>(0.0F, -0.0F));
}

TEST_F(Verify, FusedAndUnfusedAgreeHoweverMuchCancels) {
  std::mt19937 random(3);
  std::uniform_real_distribution<float> exponent(10, 16);
  const float a = 1.2345678F;
  Floats x, y, fused, unfused;
  for (int i = 0; i < 500; ++i) {
    x.push_back(std::exp2(exponent(random)));
    const volatile float product = a * x.back();
    y.push_back(-steps_from(product, i % 3));
    fused.push_back(std::fma(a, x.back(), y.back()));
    unfused.push_back(product + y.back());
  }
  const auto check = [&](const kw::VerifyOptions& options) {
    return kw::verify<saxpy>(options, x.size(), a, kw::Buffer{x}, kw::Buffer{y});
  };
  for (const Floats& result : {fused, unfused}) {
    const kw::Verification verification = check(leaving(2, result));
    EXPECT_TRUE(verification) << to_string(verification);
  }
  const kw::Tolerance steps_alone{.ulp = 1e6};
  EXPECT_FALSE(check(leaving(2, fused, steps_alone)) && check(leaving(2, unfused, steps_alone)));
}

TEST_F(Verify, ASumNearZeroMayComeInAnyOrder) {
  std::mt19937 random(3);
  std::normal_distribution<float> normal(0, 1000);
  Floats x;
  for (int i = 0; i < 1 << 15; ++i) {
    const float term = normal(random);
    x.insert(x.end(), {term, -term});
  }
  const auto check = [&](float result) {
    return kw::verify<mean>(leaving(2, Floats{result}), x.size(), x.size(), kw::Buffer{x}, buffer_of({0.0F}));
  };
  Floats shuffled = x;
  std::ranges::shuffle(shuffled, random);
  float sum = 0;
  for (const float term : shuffled) sum += term / static_cast<float>(x.size());
  ASSERT_NE(sum, 0);
  EXPECT_TRUE(check(sum));
  const kw::Verification one_term_lost = check(1000 / static_cast<float>(x.size()));
  EXPECT_FALSE(one_term_lost);
  EXPECT_EQ(one_term_lost.summary.find("Strict math"), std::string::npos);
}

TEST_F(Verify, OrthogonalVectorsAgreeFusedOrNot) {
  const Floats x{0.1F, 0.3F}, y{0.3F, -0.1F};
  const auto check = [&](float result) {
    return kw::verify<dot>(leaving(2, Floats{result}), 1, kw::Buffer{x}, kw::Buffer{y}, buffer_of({0.0F}));
  };
  const volatile float first = x[0] * y[0];
  EXPECT_TRUE(check(0));
  EXPECT_TRUE(check(std::fma(x[1], y[1], first)));
  EXPECT_CONTAINS(check(1e-5F).summary, "Strict math");
}

TEST_F(Verify, TermsThatDoNotReachAResultHideNoError) {
  for (const int result : {1, 2, 3, 4}) {
    EXPECT_FALSE(kw::verify<shrink>(leaving(result, Floats{0.5F}), 1, buffer_of({1e6F, 1e6F}),
                                    buffer_of({0.0F}), buffer_of({0.0F}), buffer_of({0.0F}),
                                    buffer_of({0.0F})))
        << result;
  }
}

TEST_F(Verify, SaysWhenTheOrderOfItemsMayBeTheCause) {
  const kw::Verification result =
      kw::verify<enlist>(leaving(0, std::vector{0, 0}), 2, kw::Buffer<int>(2), kw::Buffer<int>(1));
  EXPECT_CONTAINS(result.summary, "may depend on the order");
}

TEST_F(Verify, AResultNearARootIsHeldToItsNeighbours) {
  const auto check = [](float first) {
    return kw::verify<logarithm>(leaving(0, Floats{first}), 3, buffer_of({1.0F, 3.0F, 4.0F}));
  };
  EXPECT_TRUE(check(64 * FLT_EPSILON));
  EXPECT_FALSE(check(65 * FLT_EPSILON));
}

TEST_F(Verify, LargeInputsAndMarkersHideNoError) {
  EXPECT_FALSE(kw::verify<reciprocal>(leaving(1, Floats{0}), 1, buffer_of({1e6F}), buffer_of({0.0F})));
  EXPECT_FALSE(
      kw::verify<saxpy>(leaving(2, Floats{0}), 1, 1, buffer_of({1.0F}), buffer_of({2.0F, FLT_MAX, FLT_MAX})));
}

TEST_F(Verify, OnlyTheFirstRunPrintsEvenIfItFails) {
  for (const std::size_t marks : {1, 0}) {
    std::string printed;
    const auto keep = [&](std::string_view text) { printed += text; };
    EXPECT_EQ(kw::verify<greet>({.repeat = 2, .printf_sink = keep}, 1, kw::Buffer<int>(marks)).passed,
              marks == 1);
    EXPECT_EQ(printed, "hello\n");
  }
}

TEST_F(Verify, FaultsAreReportedAndMisuseThrows) {
  kw::Buffer<float> y(3, 1.0F);
  const kw::Verification result = kw::verify<saxpy>(4, 1, y, y);
  EXPECT_FALSE(result);
  EXPECT_FALSE(result.reference);
  EXPECT_EQ(result.devices[0].verdict, DeviceVerdict::failed);
  EXPECT_CONTAINS(result.devices[0].reason, "has 3 elements (item 3)");
  EXPECT_EQ(y.read(), Floats(3, 1.0F));
  EXPECT_NO_THROW(kw::Device("cpu").synchronize());

  EXPECT_CONTAINS(error_of([&] { return kw::verify<saxpy>(3, 1e300, y, y); }), "does not fit");
  EXPECT_CONTAINS(error_of([&] { return kw::verify<saxpy>({.repeat = 0}, 3, 1, y, y); }), "repeat");
}

}  // namespace
