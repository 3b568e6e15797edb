#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>

#include "samples.hpp"

namespace scan_test {

using samples::Affine;
using samples::Compose;
using samples::integers;

/// Exclusive if there is an initial value. No heads stand for one segment.
template <class Total, class T, class Operation = std::plus<Total>>
std::vector<Total> scanned(const std::vector<T>& values, std::optional<Total> initial = {},
                           Operation operation = {}, const std::vector<std::uint8_t>& heads = {}) {
  std::vector<Total> totals(values.begin(), values.end());
  for (std::size_t first = 0, end = 1; first < values.size(); first = end++) {
    while (end < values.size() && (heads.empty() || heads[end] == 0)) ++end;
    Total* const start = totals.data() + first;
    if (initial) {
      std::exclusive_scan(start, start + (end - first), start, *initial, operation);
    } else {
      std::inclusive_scan(start, start + (end - first), start, operation);
    }
  }
  return totals;
}

std::vector<std::uint8_t> heads_about_every(std::size_t size, int period) {
  std::vector<std::uint8_t> heads;
  for (const int number : integers<int>(size, 1, period)) heads.push_back(number == 1 ? 4 : 0);
  return heads;
}

TEST(PortableScan, SumsIntoAnotherBufferAndInPlace) {
  for (const std::size_t size : ragged_sizes) {
    const auto values = integers<std::uint32_t>(size);
    kw::Buffer input{values};
    kw::Buffer<std::uint32_t> output(size);
    kw::inclusive_scan(test_target(), input, output);
    EXPECT_EQ(output.read(), scanned<std::uint32_t>(values));
    if (size > 5000) continue;
    for (kw::Buffer<std::uint32_t>& totals : std::array{output, input}) {
      kw::exclusive_scan(test_target(), input, totals, 9);
      EXPECT_EQ(totals.read(), scanned<std::uint32_t>(values, 9));
    }
  }
}

TEST(PortableScan, SegmentsStartAnewAndKeepTheirOrder) {
  for (const std::size_t size : {0, 1, 31, 257, 9001}) {
    const auto heads = heads_about_every(size, static_cast<int>(size / 9 + 2));
    kw::Buffer<bool> flags(size);
    flags.update_in_place([&](std::span<bool> elements) { std::ranges::copy(heads, elements.begin()); });
    const std::vector<Affine> maps = samples::affine_maps(size);
    kw::Buffer input{maps};
    kw::Buffer<Affine> output(size);
    kw::segmented_exclusive_scan(test_target(), input, flags, output, {3, 5}, Compose{});
    EXPECT_EQ(output.read(), scanned<Affine>(maps, Affine{3, 5}, Compose{}, heads));
    kw::segmented_inclusive_scan(test_target(), input, flags, input, Compose{});
    EXPECT_EQ(input.read(), scanned<Affine>(maps, {}, Compose{}, heads));
  }
}

TEST(Scan, LongInputsCarryAcrossChunks) {
  const auto values = integers<std::uint32_t>(3'000'001);
  kw::Buffer input{values};
  kw::Buffer<std::uint32_t> output(values.size());
  kw::inclusive_scan(test_target(), input, output);
  EXPECT_EQ(output.read(), scanned<std::uint32_t>(values));
  kw::exclusive_scan(test_target(), input, input);
  EXPECT_EQ(input.read(), scanned<std::uint32_t>(values, 0));
}

TEST(Scan, ARunningMinimumPassesOverNaN) {
  const kw::Buffer input{std::array<float, 5>{NAN, 3, NAN, 4, -1}};
  kw::Buffer<float> output(5);
  kw::inclusive_scan(test_target(), input, output, kw::Minimum{});
  EXPECT_THAT(output.read(), testing::ElementsAre(testing::IsNan(), 3, 3, 3, -1));
}

TEST(Scan, SegmentsOfAnyLengthAreSummedIntoAWiderView) {
  const auto values = integers<std::int8_t>(100'003);
  kw::Buffer<std::int64_t> output(values.size() + 2);
  for (const int period : {1, 3, 700, 1 << 30}) {
    const auto heads = heads_about_every(values.size(), period);
    kw::segmented_inclusive_scan(test_target(), kw::Buffer{values}, kw::Buffer{heads},
                                 output.view(1, values.size()));
    std::vector<std::int64_t> expected = scanned<std::int64_t>(values, {}, {}, heads);
    expected.insert(expected.begin(), 0);
    expected.push_back(0);
    EXPECT_EQ(output.read(), expected);
  }
}

struct Range {
  int first;
  int end;
};

TEST(Scan, AnOperationSeesOnlyNeighbours) {
  const auto join = KW_LAMBDA()(Range left, Range right) {
    static constexpr std::array<int, 1> only_zero{0};
    return Range{left.first, right.end + only_zero[right.first - left.end]};
  };
  std::vector<std::size_t> sizes(ragged_sizes.begin(), ragged_sizes.end());
  sizes.push_back(500'001);
  for (const std::size_t size : sizes) {
    std::vector<Range> ranges(size);
    for (int i = 1; Range & range : ranges) range = {i, i + 1}, ++i;
    kw::Buffer buffer{ranges};
    EXPECT_EQ(kw::reduce(test_target(), buffer, Range{0, 1}, join).end, static_cast<int>(size) + 1);
    for (kw::Buffer<Range>& output : std::array{kw::Buffer<Range>(size), buffer}) {
      kw::exclusive_scan(test_target(), buffer, output, {0, 1}, join);
      for (int i = 1; const Range& range : output.read()) ASSERT_TRUE(range.first == 0 && range.end == i++);
    }
  }
}

TEST(Scan, RefusesOtherSizesAndShiftedOutputs) {
  kw::Buffer<int> numbers(5);
  EXPECT_THAT([&] { kw::inclusive_scan(test_target(), numbers, kw::Buffer<int>(4)); },
              throws_error("inclusive_scan: the input has 5 elements, but the output has 4"));
  EXPECT_THAT([&] { kw::exclusive_scan(test_target(), numbers.view(0, 4), numbers.view(1, 4)); },
              throws_error("exclusive_scan: the output overlaps the input"));
  EXPECT_THAT([&] { kw::segmented_inclusive_scan(test_target(), numbers, kw::Buffer<bool>(6), numbers); },
              throws_error("heads has 6"));
}

TEST(HugeScan, GoesPast31Bits) {
  kw::Buffer<std::uint8_t> bytes(samples::huge_size, 1);
  kw::inclusive_scan(test_target(), bytes, bytes);
  EXPECT_THAT(bytes.view(samples::huge_size - 7, 7).read(), testing::ElementsAre(255, 0, 1, 2, 3, 4, 5));
}

}  // namespace scan_test
