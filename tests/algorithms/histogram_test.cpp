#include <cmath>
#include <cstdint>
#include <limits>

#include "samples.hpp"

namespace histogram_test {

using samples::integers;
using testing::ElementsAre;
using Counts = std::vector<std::uint64_t>;

template <class T, class... Range>
Counts counted(const std::vector<T>& values, std::size_t bins, Range... range) {
  kw::Buffer<std::uint64_t> counts(bins, 99);
  kw::histogram(test_target(), kw::Buffer{values}, counts, range...);
  return counts.read();
}

/// `bin_of` may give any number.
template <class T, class BinOf>
Counts expected_counts(const std::vector<T>& values, std::size_t bins, BinOf bin_of) {
  Counts counts(bins);
  for (const T value : values) {
    const auto bin = static_cast<long double>(bin_of(value));
    if (bin >= 0 && bin < static_cast<long double>(bins)) ++counts[static_cast<std::size_t>(bin)];
  }
  return counts;
}

/// The floats at and around each edge. The bounds are short, so the oracle's product is exact.
void expect_exact_edges(float low, float high, std::size_t bins) {
  const auto count = static_cast<long double>(bins);
  const long double width = static_cast<long double>(high) - low;
  std::vector<float> values;
  for (std::size_t k = 0; k <= bins; ++k) {
    const auto edge = static_cast<float>(low + width * static_cast<long double>(k) / count);
    values.insert(values.end(), {std::nextafter(edge, -HUGE_VALF), edge, std::nextafter(edge, HUGE_VALF)});
  }
  const auto bin_of = [&](long double value) { return (value - low) * count / width; };
  EXPECT_EQ(counted(values, bins, low, high), expected_counts(values, bins, bin_of)) << low << " to " << high;
}

TEST(PortableHistogram, CountsIntegersAndLeavesOutTheRest) {
  for (const std::size_t size : ragged_sizes) {
    for (const int bins : {0, 1, 100, 5000}) {
      const auto values = integers<int>(size, -3, bins + 3);
      EXPECT_EQ(counted(values, bins), expected_counts(values, bins, std::identity{}));
    }
  }
  EXPECT_EQ(counted(std::vector(9000, 4500), 5000)[4500], 9000);
  EXPECT_THAT(counted<int>({std::numeric_limits<int>::min(), 1, std::numeric_limits<int>::max()}, 2),
              ElementsAre(0, 1));
}

TEST(PortableHistogram, AnEdgeBelongsToTheBinAbove) {
  expect_exact_edges(0, 1, 10);
  expect_exact_edges(-7.5F, -0.25F, 4999);
  expect_exact_edges(1000, 1000.0009765625F, 50);
  expect_exact_edges(0x1p100F, 0x1.8p127F, 77);
  EXPECT_THAT(counted<float>({NAN, HUGE_VALF, -HUGE_VALF, -0.0F, -1e-30F, 1, -1}, 2, -1, 1),
              ElementsAre(2, 1));
  EXPECT_THAT(counted<float>({}, 2, -1, 1), ElementsAre(0, 0));
}

TEST(Histogram, RangesMayBeTinyOrVast) {
  expect_exact_edges(0, 0x1p-140F, 300);
  expect_exact_edges(0, 1e6F, 300'007);
  constexpr double most = std::numeric_limits<double>::max();
  EXPECT_THAT(counted<double>({-most, -1, 0, most / 2, most, NAN}, 4, -most, most), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(counted<float>({-3e38F, 3e38F, HUGE_VALF}, 4, -most, most), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(counted<float>({1}, 2, 1 + 1e-12, 1 + 1e-11), ElementsAre(0, 0));
}

TEST(Histogram, IntegersHaveExactBinsOverAnyRange) {
  const auto bytes = integers<std::uint8_t>(50'000);
  EXPECT_EQ(counted(bytes, 7, 0, 256), expected_counts(bytes, 7, [](int value) { return value * 7 / 256; }));
  EXPECT_EQ(counted(bytes, 1000, -9.5, 490.5),
            expected_counts(bytes, 1000, [](int value) { return 2 * value + 19; }));

  using Limits = std::numeric_limits<std::int64_t>;
  constexpr std::int64_t third = Limits::max() / 3;
  EXPECT_THAT(counted<std::int64_t>({Limits::min(), -third - 1, -third, third, third + 1, Limits::max()}, 3,
                                    Limits::min(), 0x1p63),
              ElementsAre(2, 2, 2));
}

TEST(Histogram, RefusesBadRangesAndCountsThatCouldOverflow) {
  const std::vector values{1.0F};
  EXPECT_THAT([&] { counted(values, 3, 2, 2); }, throws_error("histogram: the range is from 2 to 2"));
  EXPECT_THAT([&] { counted(values, 3, 0, HUGE_VAL); }, throws_error("finite"));
  EXPECT_THAT([&] { counted(values, 3, NAN, 1); }, throws_error("nan"));
  kw::Buffer<int> numbers(200);
  EXPECT_THAT([&] { kw::histogram(test_target(), numbers, kw::Buffer<std::int8_t>(4)); },
              throws_error("the input has 200 elements, but a count holds at most 127"));
  EXPECT_THAT([&] { kw::histogram(test_target(), numbers, numbers.view(0, 4)); }, throws_error("overlaps"));
}

TEST(HugeHistogram, ACountGoesPast32Bits) {
  const kw::Buffer<std::uint8_t> zeros(2 * samples::huge_size);
  kw::Buffer<std::uint64_t> counts(2);
  kw::histogram(test_target(), zeros, counts);
  EXPECT_THAT(counts.read(), ElementsAre(zeros.size(), 0));
}

}  // namespace histogram_test
