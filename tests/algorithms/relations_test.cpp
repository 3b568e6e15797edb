#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <tuple>

#include <kernway/query.hpp>

#include "support.hpp"

namespace relations_test {

using kw::column;
using std::int64_t;
using std::uint64_t;
using testing::ElementsAre;
using testing::Pair;

struct Pattern {
  const char* name;
  std::function<int64_t(uint64_t index, uint64_t random)> key;
};

const std::vector<Pattern>& patterns() {
  using Limits = std::numeric_limits<int64_t>;
  static const std::vector<Pattern> all{
      {"equal", [](uint64_t, uint64_t) { return -1; }},
      {"extreme",
       [](uint64_t, uint64_t random) {
         return std::array<int64_t, 6>{Limits::min(), Limits::min() + 1, -1, 0, 1, Limits::max()}[random % 6];
       }},
      {"sequential", [](uint64_t index, uint64_t) { return index - 100; }},
      {"near the top", [](uint64_t, uint64_t random) { return Limits::max() - (random % 900); }},
      {"strided", [](uint64_t, uint64_t random) { return (random % 3000) << 32U; }},
      {"skewed",
       [](uint64_t, uint64_t random) { return (1U << 20U) / (1 + (random % (1U << (random >> 60U)))); }},
      {"late variety", [](uint64_t index, uint64_t random) { return index < 65'000 ? 7 : random; }},
      {"scattered", [](uint64_t index, uint64_t) { return index * 0x2545F4914F6CDD1D; }},
  };
  return all;
}

template <class Key = int64_t>
std::vector<Key> keys_of(const Pattern& pattern, std::size_t size) {
  std::mt19937_64 random(size);
  std::vector<Key> keys(size);
  for (std::size_t i = 0; i < size; ++i) keys[i] = static_cast<Key>(pattern.key(i, random()));
  return keys;
}

std::vector<int> numbers_below(std::size_t size) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Each key with its index.
template <class Key>
kw::Query<Key, int> numbered(const std::vector<Key>& keys) {
  return kw::from(test_target(), kw::Buffer{keys}, kw::Buffer{numbers_below(keys.size())});
}

template <class Key>
std::map<Key, std::vector<int>> places_of(const std::vector<Key>& keys) {
  std::map<Key, std::vector<int>> places;
  for (std::size_t i = 0; i < keys.size(); ++i) places[keys[i]].push_back(static_cast<int>(i));
  return places;
}

template <class Key>
auto groups_of(const std::vector<Key>& keys) {
  const auto groups = numbered(keys).group_by(column<0>);
  return groups.aggregate(kw::row_count, kw::sum_of(column<1>), kw::max_of(column<1>)).to_vector();
}

template <class Key>
void check_groups(const std::vector<Key>& keys) {
  std::vector<std::tuple<Key, uint64_t, int64_t, int>> expected;
  for (const auto& [key, places] : places_of(keys))
    expected.emplace_back(key, places.size(), std::reduce(places.begin(), places.end(), int64_t{0}),
                          places.back());
  EXPECT_EQ(groups_of(keys), expected);
}

template <class Key>
void check_distinct(const std::vector<Key>& keys) {
  std::vector<std::tuple<Key, int>> expected;
  std::set<Key> seen;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (seen.insert(keys[i]).second) expected.emplace_back(keys[i], i);
  }
  EXPECT_EQ(numbered(keys).distinct(column<0>).to_vector(), expected);
}

template <class Key>
void check_join(const std::vector<Key>& left, const std::vector<Key>& right) {
  auto places = places_of(right);
  std::vector<std::tuple<Key, int, Key, int>> expected;
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (const int place : places[left[i]]) expected.emplace_back(left[i], i, left[i], place);
  }
  EXPECT_EQ(numbered(left).join(numbered(right), column<0>, column<0>).to_vector(), expected);
}

template <class Key>
void check_semi_and_anti(const std::vector<Key>& left, const std::vector<Key>& right) {
  const std::set<Key> known(right.begin(), right.end());
  std::vector<std::tuple<Key, int>> matched;
  std::vector<std::tuple<Key, int>> unmatched;
  for (std::size_t i = 0; i < left.size(); ++i)
    (known.contains(left[i]) ? matched : unmatched).emplace_back(left[i], i);
  EXPECT_EQ(numbered(left).semi_join(numbered(right), column<0>, column<0>).to_vector(), matched);
  EXPECT_EQ(numbered(left).anti_join(numbered(right), column<0>, column<0>).to_vector(), unmatched);
}

TEST(PortableRelations, GroupsEveryPatternOfKeys) {
  for (const Pattern& pattern : patterns()) {
    SCOPED_TRACE(pattern.name);
    for (const std::size_t size : {0, 1, 31, 300}) check_groups(keys_of<double>(pattern, size));
  }
  // On a CPU these are two stretches, and enough for a table.
  for (const std::size_t size : {8200, 16'400}) check_groups(keys_of<double>(patterns()[1], size));
}

TEST(PortableRelations, GroupsAllNansLastAndBothZerosAsOne) {
  using Limits = std::numeric_limits<double>;
  const std::array cycle{-Limits::quiet_NaN(),    -0.0, Limits::infinity(),
                         Limits::signaling_NaN(), 0.0,  -Limits::denorm_min()};
  // Few rows are sorted, and many go through tables.
  for (const uint64_t repeats : {1, 2800}) {
    std::vector<double> keys;
    for (std::size_t i = 0; i < repeats; ++i) keys.insert(keys.end(), cycle.begin(), cycle.end());
    std::vector<std::pair<uint64_t, uint64_t>> counts;
    for (const auto& group : groups_of(keys))
      counts.emplace_back(std::bit_cast<uint64_t>(std::get<0>(group)), std::get<1>(group));
    EXPECT_THAT(counts,
                ElementsAre(Pair(0x8000000000000001, repeats), Pair(0, 2 * repeats),
                            Pair(0x7FF0000000000000, repeats), Pair(0x7FF8000000000000, 2 * repeats)));
  }
}

TEST(PortableRelations, JoinsEveryPatternOfKeys) {
  for (const Pattern& pattern : patterns()) {
    SCOPED_TRACE(pattern.name);
    for (const auto& [left, right] : {std::pair{0, 5}, {5, 0}, {1, 1}, {257, 31}, {3, 300}})
      check_join(keys_of(pattern, left), keys_of(pattern, right));
    check_semi_and_anti(keys_of(pattern, 257), keys_of(pattern, 31));
  }
}

TEST(Relations, GroupsAndDropsRepeatsOfManyRows) {
  for (const Pattern& pattern : patterns()) {
    SCOPED_TRACE(pattern.name);
    check_groups(keys_of<double>(pattern, 70'001));
    for (const std::size_t size : {0, 1, 257, 20'001}) check_distinct(keys_of(pattern, size));
  }
}

TEST(Relations, JoinsLopsidedSides) {
  for (const Pattern& pattern : patterns()) {
    SCOPED_TRACE(pattern.name);
    const std::vector<int64_t> many = keys_of(pattern, 70'001);
    const std::vector<int64_t> few{many[0], 12'345'678, many.back()};
    check_join(few, many);
    check_join(many, few);
    check_semi_and_anti(few, many);
    check_semi_and_anti(many, {});
  }
}

TEST(Relations, FindsNoMatchOutsideANarrowRangeOfKeys) {
  const std::vector<int64_t> left = keys_of(patterns()[1], 100);
  for (const int64_t lowest : {std::numeric_limits<int64_t>::min(), int64_t{-1}, int64_t{2}})
    check_join(left, {lowest + 2, lowest, lowest});
}

TEST(Relations, JoinsOnSeveralKeysAndKeepsEachSidesBits) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const std::array floats{-nan, -0.0F, nan, 0.0F, -1.5F};
  std::mt19937 random(1);
  std::vector<float> first(300);
  std::vector<std::int8_t> second(first.size());
  std::ranges::generate(first, [&] { return floats.at(random() % floats.size()); });
  std::ranges::generate(second, [&] { return static_cast<std::int8_t>(random() % 8 * 32); });

  using Match = std::tuple<std::uint32_t, int, std::uint32_t, int>;
  const auto match = [](float a, int b, float c, int d) {
    return Match{std::bit_cast<std::uint32_t>(a), b, std::bit_cast<std::uint32_t>(c), d};
  };
  constexpr std::size_t right_size = 40;
  std::vector<Match> expected;
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < right_size; ++j) {
      const bool are_nans = std::isnan(first[i]) && std::isnan(first[j]);
      if ((first[i] == first[j] || are_nans) && second[i] == second[j])
        expected.push_back(match(first[i], second[i], first[j], second[j]));
    }
  }
  const auto rows = kw::from(test_target(), kw::Buffer{first}, kw::Buffer{second});
  const std::tuple both{column<0>, column<1>};
  std::vector<Match> found;
  for (const auto& row : rows.join(rows.take(right_size), both, both).to_vector())
    found.push_back(std::apply(match, row));
  EXPECT_EQ(found, expected);
}

TEST(Relations, GroupsBySeveralKeys) {
  const std::vector<int64_t> first = keys_of(patterns()[1], 70'001);
  const std::vector<int64_t> second = keys_of(patterns()[1], 70'002);
  std::map<std::pair<int64_t, int64_t>, uint64_t> counts;
  for (std::size_t i = 0; i < first.size(); ++i) ++counts[{first[i], second[i + 1]}];
  std::vector<std::tuple<int64_t, int64_t, uint64_t>> expected;
  expected.reserve(counts.size());
  for (const auto& [keys, count] : counts) expected.emplace_back(keys.first, keys.second, count);
  const auto rows = kw::from(test_target(), kw::Buffer{first}, kw::Buffer{second}.view(1, first.size()));
  EXPECT_EQ(rows.group_by(column<0>, column<1>).count().to_vector(), expected);
}

TEST(Relations, NeverMapsARowThatAFilterDropped) {
  const std::vector<int64_t> divisors{0, 50, 0, 100, 40, 0, 25, 99};
  const auto quotients = kw::from(test_target(), kw::Buffer{divisors})
                             .where(KW_LAMBDA()(int64_t x) { return x != 0; })
                             .select(KW_LAMBDA()(int64_t x) { return 100 / x; });
  EXPECT_THAT(quotients.distinct().to_vector(), ElementsAre(2, 1, 4));
  EXPECT_THAT(quotients.anti_join(quotients.take(1), column<0>, column<0>).to_vector(), ElementsAre(1, 4, 1));
}

TEST(Relations, RefusesAJoinThatIsTooLargeForMemory) {
  const auto side = numbered(std::vector<int64_t>(1'000'000, 5));
  EXPECT_THAT([&] { (void)side.join(side, column<0>, column<0>).to_buffers(); },
              throws_error<kw::OutOfMemoryError>(
                  "join: the result would have 1000000000000 rows and take 24000000000000 bytes"));
  EXPECT_EQ(side.take(3).join(side.take(2), column<0>, column<0>).count(), 6);
}

TEST(HugeRelations, GroupsAndJoinsPastTwoToThe31Rows) {
  constexpr uint64_t size = (uint64_t{1} << 31U) + 1001;
  kw::Buffer<std::uint8_t> keys(size);
  kw::fill(test_target(), keys.view(size - 5, 5), 9);
  const auto rows = kw::from(test_target(), keys);
  using Group = std::tuple<std::uint8_t, uint64_t>;
  EXPECT_THAT(rows.group_by(column<0>).count().to_vector(), ElementsAre(Group{0, size - 5}, Group{9, 5}));
  EXPECT_THAT(rows.distinct().to_vector(), ElementsAre(0, 9));
  const auto few = kw::from(test_target(), kw::Buffer{std::vector<std::uint8_t>{3, 9}});
  EXPECT_EQ(rows.semi_join(few, column<0>, column<0>).count(), 5);
}

}  // namespace relations_test
