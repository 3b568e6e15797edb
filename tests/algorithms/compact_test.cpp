#include "algorithms/compact.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "samples.hpp"

namespace compact_test {

using samples::integers;
using testing::ElementsAre;

struct Below {
  int limit;
  bool operator()(int value) const { return value < limit; }
};

using Wide = std::array<std::uint16_t, 5>;

std::vector<Wide> wide_values(std::size_t size) {
  std::vector<Wide> values(size);
  for (std::uint16_t number = 0; Wide & value : values) value.fill(++number);
  return values;
}

template <class Index>
void expect_gather_and_scatter(const std::vector<Index>& indices, std::size_t places) {
  const std::vector<Wide> table = wide_values(places);
  const std::vector<Wide> values = wide_values(indices.size());
  std::vector<Wide> gathered;
  std::vector<Wide> scattered = table;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    gathered.push_back(table[indices[i]]);
    scattered[indices[i]] = values[i];
  }
  kw::Buffer indexed{table};
  kw::Buffer<Wide> output(indices.size());
  kw::gather(test_target(), indexed, kw::Buffer{indices}, output);
  EXPECT_EQ(output.read(), gathered);
  kw::scatter(test_target(), kw::Buffer{values}, kw::Buffer{indices}, indexed);
  EXPECT_EQ(indexed.read(), scattered);
}

TEST(PortableCompact, KeepsNoneSomeOrAllInOrder) {
  for (const std::size_t size : ragged_sizes) {
    for (const Below below : {Below{0}, Below{500}, Below{1000}}) {
      std::vector<int> values = integers<int>(size, 0, 999);
      const kw::Buffer kept = kw::compact(test_target(), kw::Buffer{values}, below);
      std::erase_if(values, std::not_fn(below));
      EXPECT_EQ(kept.read(), values);
    }
  }
}

TEST(PortableCompact, AReplayOnAnotherDeviceKeepsTheRowsThatWereCounted) {
  const std::string provider(test_device_name());
  if (provider == "cpu") GTEST_SKIP() << "it takes two devices that round differently";
  const kw::Bridge bridge({.default_backend = provider, .fallback_chain = {"cpu"}, .retry_backoff = {}});
  const auto has_odd_bits = KW_LAMBDA()(int value) {
    return (std::bit_cast<std::uint32_t>(std::erfc(static_cast<float>(value) / 1000)) & 1U) != 0;
  };
  std::vector<int> values(2000);
  std::iota(values.begin(), values.end(), 1);
  kw::inject_faults("");
  const std::vector<int> expected = kw::compact(bridge, kw::Buffer{values}, has_odd_bits).read();
  const kw::Buffer kept = kw::compact(bridge, kw::Buffer{values}, has_odd_bits);
  kw::inject_faults(provider + ":lost:1");
  (void)kw::compact(bridge, kw::Buffer{values}, has_odd_bits);
  EXPECT_EQ(kept.read(), expected);
  kw::inject_faults("");
  bridge.reset();
}

TEST(PortableCompact, GathersAndLetsTheLastOfEqualIndicesWin) {
  for (const std::size_t size : ragged_sizes)
    expect_gather_and_scatter(integers<std::uint64_t>(size, 0, size), size + 1);
  expect_gather_and_scatter(integers<std::uint64_t>(3000, 1, 2), 4);
  expect_gather_and_scatter(std::vector<std::uint64_t>(3000, 0), 1);
}

TEST(Compact, KeepsStructsByTheirFlags) {
  const std::vector<Wide> values = wide_values(20'001);
  const auto flags = integers<std::int16_t>(values.size(), -1, 1);
  std::vector<Wide> expected;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (flags[i] != 0) expected.push_back(values[i]);
  }
  const kw::Buffer input{values};
  EXPECT_EQ(kw::compact(test_target(), input.view(1, 20'000), kw::Buffer{flags}.view(1, 20'000)).read(),
            expected);
  EXPECT_THAT([&] { (void)kw::compact(test_target(), input, kw::Buffer<bool>(3)); },
              throws_error("compact: the input has 20001 elements, but the buffer of flags has 3"));
}

TEST(Compact, TakesAWindowOfTheKeptRows) {
  using namespace kw::detail;
  std::vector<int> values = integers<int>(30'000, 0, 999);
  const Rows all(Column::of(kw::Buffer{values}));
  for (const Rows& rows : {all, all.filtered(function_of<bool, int>(Below{500}))}) {
    if (rows.is_filtered()) std::erase_if(values, std::not_fn(Below{500}));
    for (const std::size_t first : {0, 1, 9000, 40'000}) {
      for (const std::size_t count : {0UL, 1UL, 5000UL, ~0UL}) {
        Work work(test_target(), "test");
        const auto rest = std::span(values).subspan(std::min(first, values.size()));
        EXPECT_THAT(compact(work, rows, first, count).front().as<int>().read(),
                    testing::ElementsAreArray(rest.first(std::min(count, rest.size()))));
      }
    }
  }
}

TEST(Compact, AMapAfterAFilterSeesOnlyWhatPassed) {
  using namespace kw::detail;
  const auto inverse = KW_LAMBDA()(int value) { return 12 / value; };
  const Rows rows = Rows(Column::of(kw::Buffer{std::array{0, -3, 0, -4, 0}}))
                        .filtered(function_of<bool, int>(Below{0}))
                        .mapped({function_of<int, int>(inverse)});
  Work work(test_target(), "test");
  EXPECT_THAT(compact(work, rows).front().as<int>().read(), ElementsAre(-4, -3));
}

TEST(Permute, IndicesMayBeSmallAndSigned) { expect_gather_and_scatter(integers<std::int8_t>(5000, 0), 300); }

TEST(Permute, TheFirstBadIndexIsNamedAndNothingIsWritten) {
  std::vector<std::int8_t> indices(70'000, 1);
  indices[66'000] = 5;
  indices[69'000] = -3;
  kw::Buffer<int> many(indices.size(), 7);
  kw::Buffer<int> few(5);
  EXPECT_THAT([&] { kw::gather(test_target(), few, kw::Buffer{indices}, many); },
              throws_error("gather: indices[66000] is 5, but the input has 5 elements"));
  indices[66'000] = 4;
  EXPECT_THAT([&] { kw::scatter(test_target(), many, kw::Buffer{indices}, few); },
              throws_error("scatter: indices[69000] is -3, but the output has 5 elements"));
  EXPECT_THAT(many.read(), testing::Each(7));
  EXPECT_THAT(few.read(), testing::Each(0));
}

TEST(Permute, RefusesOtherSizesAndOverlaps) {
  kw::Buffer<int> numbers(5);
  const kw::Buffer<int> indices(5);
  EXPECT_THAT([&] { kw::gather(test_target(), numbers, indices, numbers); },
              throws_error("overlaps the input"));
  EXPECT_THAT([&] { kw::scatter(test_target(), indices, numbers, numbers); },
              throws_error("overlaps the indices"));
  EXPECT_THAT([&] { kw::gather(test_target(), numbers, indices, kw::Buffer<int>(4)); },
              throws_error("has 5 elements, but the output has 4"));
  EXPECT_THAT([&] { kw::scatter(test_target(), numbers.view(0, 4), indices, kw::Buffer<int>(4)); },
              throws_error("has 5 elements, but the input has 4"));
}

TEST(HugeCompact, GoesPast31Bits) {
  kw::Buffer<std::uint8_t> bytes(samples::huge_size, 1);
  bytes.view(samples::huge_size - 3, 3).write(std::array<std::uint8_t, 3>{7, 0, 9});
  const kw::Buffer kept = kw::compact(test_target(), bytes, bytes);
  ASSERT_EQ(kept.size(), samples::huge_size - 1);
  EXPECT_THAT(kept.view(kept.size() - 3, 3).read(), ElementsAre(1, 7, 9));
}

}  // namespace compact_test
