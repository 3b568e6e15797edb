#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include <kernway/query.hpp>

#include "support.hpp"

namespace query_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<int> random_ints(std::size_t size, int bound) {
  std::mt19937 random(size);
  std::vector<int> values(size);
  for (int& value : values) value = std::uniform_int_distribution(-bound, bound)(random);
  return values;
}

template <class T>
std::vector<T> window(const std::vector<T>& values, std::size_t first, std::size_t count) {
  first = std::min(first, values.size());
  return {values.begin() + first, values.begin() + first + std::min(count, values.size() - first)};
}

auto above(const kw::Buffer<int>& values, int limit) {
  return kw::from(test_target(), values).where(KW_LAMBDA(limit)(int x) { return x > limit; });
}

std::vector<int> above(std::vector<int> values, int limit) {
  std::erase_if(values, [&](int x) { return x <= limit; });
  return values;
}

TEST(PortableQuery, FiltersMapsAndSums) {
  for (const std::size_t size : ragged_sizes) {
    const std::vector<int> values = random_ints(size, std::numeric_limits<int>::max());
    for (const int limit : {std::numeric_limits<int>::min(), 0, std::numeric_limits<int>::max()}) {
      const std::vector<int> kept = above(values, limit);
      const auto query = above(kw::Buffer{values}, limit);
      EXPECT_EQ(query.to_vector(), kept);
      EXPECT_EQ(query.count(), kept.size());
      EXPECT_EQ(query.any(), !kept.empty());
      EXPECT_EQ(query.select(KW_LAMBDA()(int x) { return x / 3; }).sum(),
                std::transform_reduce(kept.begin(), kept.end(), std::int64_t{0}, std::plus<>(),
                                      [](int x) { return std::int64_t{x / 3}; }));
    }
  }
}

TEST(PortableQuery, TakesAndSkipsAfterAFilter) {
  const std::vector<int> values = random_ints(4099, 100);
  for (const std::size_t first : {0, 1, 700, 5000}) {
    for (const std::size_t count :
         {std::size_t{0}, std::size_t{300}, std::numeric_limits<std::size_t>::max()})
      EXPECT_EQ(above(kw::Buffer{values}, 0).skip(first).take(count).to_vector(),
                window(above(values, 0), first, count));
  }
}

TEST(Query, FindsRowsFarFromTheStart) {
  std::vector<int> values(3'000'000);
  for (const std::size_t place : {0, 262'143, 262'144, 1'400'000, 2'999'999}) {
    values[place] = static_cast<int>(place) + 1;
    const kw::Buffer buffer{values};
    EXPECT_TRUE(above(buffer, static_cast<int>(place)).any());
    EXPECT_FALSE(above(buffer, static_cast<int>(place) + 1).any());
    EXPECT_EQ(above(buffer, 0).take(4).to_vector(), window(above(values, 0), 0, 4));
  }
}

TEST(Query, WindowsCompose) {
  const std::vector<int> values = random_ints(100, 100);
  const auto query = kw::from(test_target(), kw::Buffer{values});
  EXPECT_EQ(query.take(50).skip(10).skip(5).take(70).to_vector(), window(values, 15, 35));
  EXPECT_EQ(query.skip(95).count(), 5);
  EXPECT_FALSE(query.skip(100).any());
  EXPECT_THAT([&] { (void)query.take(-1); }, throws_error("cannot be negative"));
}

TEST(Query, TerminalsOfNothing) {
  const auto none = above(kw::Buffer{std::vector{1, 2}}, 5);
  EXPECT_EQ(none.sum(), 0);
  EXPECT_EQ(none.min(), std::nullopt);
  EXPECT_EQ(none.average(), std::nullopt);
  EXPECT_EQ(none.aggregate(7, std::multiplies<>()), 7);
  EXPECT_TRUE(none.all(KW_LAMBDA()(int /*x*/) { return false; }));
  EXPECT_THAT(none.order_by().to_vector(), IsEmpty());
}

enum class Region : std::int8_t { north = -1, south, east };

struct Sale {
  Region region;
  std::int16_t units;
  float price;

  friend bool operator==(const Sale&, const Sale&) = default;
};

const std::vector<Sale> sales{{Region::east, 3, 2.5F},
                              {Region::north, 1, 8},
                              {Region::east, 5, 0.5F},
                              {Region::south, 3, 4},
                              {Region::north, 3, 1}};

struct HasUnits {
  int least;

  bool operator()(const Sale& sale) const { return sale.units >= least; }
};

TEST(Query, TakesStructsThroughMembersAndFunctors) {
  const auto query = kw::from(test_target(), kw::Buffer{sales});
  EXPECT_EQ(query.where(HasUnits{3}).max(&Sale::price), 4);
  EXPECT_EQ(query.average(&Sale::units), 3);
  EXPECT_TRUE(query.all(HasUnits{1}));
  EXPECT_FALSE(query.all(HasUnits{2}));
  EXPECT_EQ(query.select(&Sale::units).aggregate(std::int64_t{2}, std::multiplies<>()), 270);
  EXPECT_THAT(query.order_by_descending(&Sale::units).then_by(&Sale::region).to_vector(),
              ElementsAre(sales[2], sales[4], sales[3], sales[0], sales[1]));
}

TEST(Query, AggregatesEachGroup) {
  EXPECT_THAT(kw::from(test_target(), kw::Buffer{sales})
                  .group_by(&Sale::region)
                  .aggregate(kw::average_of(&Sale::units), kw::row_count, kw::sum_of(&Sale::price),
                             kw::min_of(&Sale::price), kw::max_of(&Sale::units))
                  .to_vector(),
              ElementsAre(std::tuple(Region::north, 2, 2, 9, 1, 3), std::tuple(Region::south, 3, 1, 4, 4, 3),
                          std::tuple(Region::east, 4, 2, 3, 0.5, 5)));
}

TEST(Query, ComparesStructsWithoutPaddingWhole) {
  using Name = std::array<char, 11>;
  const std::vector<Name> names{{"abcdefghij"}, {"abcdefghi"}, {"bbcdefghij"}};
  const kw::Buffer repeated{std::array{names[0], names[1], names[0], names[2], names[1]}};
  EXPECT_EQ(kw::from(test_target(), repeated).distinct().to_vector(), names);
}

TEST(Query, OrdersZippedColumnsStablyAndTakesTheTop) {
  const std::vector<int> keys = random_ints(5000, 20);
  std::vector<int> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  const kw::Buffer key_buffer{keys};
  const auto query = kw::from(test_target(), kw::Buffer{places}, key_buffer)
                         .order_by_descending(kw::column<1>)
                         .select(kw::column<0>);
  std::ranges::stable_sort(places, std::greater<>(), [&](int place) { return keys[place]; });
  EXPECT_EQ(query.to_vector(), places);
  EXPECT_EQ(query.skip(3).take(10).to_vector(), window(places, 3, 10));
  EXPECT_EQ(query.take(2).sum(), places[0] + places[1]);
  EXPECT_EQ(key_buffer.read(), keys);
}

TEST(Query, ResultsShareNoMemory) {
  kw::Buffer source{std::vector{2, 1}};
  kw::Buffer<int> copy = kw::from(test_target(), source).to_buffer();
  auto [left, right] =
      kw::from(test_target(), source).order_by().select(kw::column<0>, kw::column<0>).to_buffers();
  copy.write(std::vector{0, 0});
  left.write(std::vector{0, 0});
  EXPECT_THAT(source.read(), ElementsAre(2, 1));
  EXPECT_THAT(right.read(), ElementsAre(1, 2));
}

TEST(Query, ReadsTheBuffersAtEachRunFromAnyThread) {
  kw::Buffer values{std::vector{1, 2, 3}};
  const auto query = above(values, 1);
  EXPECT_EQ(query.count(), 2);
  values.write(std::vector{0, 0, 9});
  const std::jthread other([&] { EXPECT_EQ(query.count(), 1); });
  EXPECT_EQ(query.count(), 1);
}

TEST(Query, FusesFiltersAndMapsWithoutABufferBetweenThem) {
  const kw::Buffer values{random_ints(1'000'000, 100)};
  const kw::Buffer<double> unused(values.size());
  const kw::Explanation explanation = kw::from(test_target(), values, unused)
                                          .where(KW_LAMBDA()(int x, double /*unused*/) { return x > 0; })
                                          .select(KW_LAMBDA()(int x, double /*unused*/) { return x * x; })
                                          .explain([](const auto& query) { return query.sum(); });
  EXPECT_EQ(explanation.launches.at(0).fused, "where, select");
  EXPECT_GE(explanation.launches.at(0).bytes_read, values.size_bytes());
  EXPECT_LT(explanation.launches.at(0).bytes_read, unused.size_bytes());
  EXPECT_LT(explanation.bytes_allocated, values.size_bytes() / 20);
  EXPECT_LE(explanation.bytes_read_by_host, 32);
  EXPECT_THAT(to_string(explanation), HasSubstr("[where, select]"));
}

TEST(Query, SortsOnlyIfTheOrderShows) {
  const auto sorted = kw::from(test_target(), kw::Buffer{random_ints(100, 100)}).order_by();
  EXPECT_THAT(to_string(sorted.explain()), HasSubstr("order_by"));
  EXPECT_THAT(sorted.explain([](const auto& query) { return query.count(); }).launches, IsEmpty());
}

TEST(Query, LongChainsRunUpToALimit) {
  auto query = kw::from(test_target(), kw::Buffer{std::vector{0, 10}});
  const auto lengthen = [&](int steps) {
    for (int step = 0; step < steps; ++step)
      query = query.select(KW_LAMBDA(step)(int x) { return x + step; });
  };
  lengthen(64);
  EXPECT_THAT(query.to_vector(), ElementsAre(2016, 2026));
  EXPECT_THAT([&] { lengthen(200); }, throws_error("at most 256 operators"));
}

TEST(Query, ReportsBadColumnsAndFailedCallables) {
  EXPECT_THAT([] { (void)kw::from(test_target(), kw::Buffer<int>(3), kw::Buffer<float>(4)); },
              throws_error("column 0 has 3 elements and column 1 has 4"));
  using Wide = std::array<char, 257>;
  const auto first = KW_LAMBDA()(const Wide& left, const Wide& /*right*/) { return left; };
  EXPECT_THAT([&] { (void)kw::from(test_target(), kw::Buffer<Wide>(1)).aggregate(Wide{}, first); },
              throws_error("257 bytes, past the limit of 256"));
  const auto quotients =
      kw::from(test_target(), kw::Buffer{std::vector{4, 0}}).select(KW_LAMBDA()(int x) { return 8 / x; });
  EXPECT_THAT([&] { (void)quotients.sum(); }, throws_error("query_test.cpp"));
  EXPECT_EQ(quotients.take(1).sum(), 2);
}

}  // namespace query_test
