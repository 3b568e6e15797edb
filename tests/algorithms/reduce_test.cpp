#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "algorithms/reduce.hpp"
#include "samples.hpp"

namespace reduce_test {

using samples::Affine;
using samples::Compose;
using samples::integers;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T, class Better>
std::optional<std::size_t> first_best(const std::vector<T>& values, Better is_better) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(static_cast<double>(values[i])) && (!best || is_better(values[i], values[*best])))
      best = i;
  }
  return best;
}

template <class T>
void expect_extremes(const std::vector<T>& values) {
  const kw::Buffer buffer{values};
  EXPECT_EQ(kw::arg_min(test_target(), buffer), first_best(values, std::less{})) << values.size();
  EXPECT_EQ(kw::arg_max(test_target(), buffer), first_best(values, std::greater{})) << values.size();
}

/// The tree of a reproducible sum of floats. A change to it would change users' results.
float reproducible_sum(const std::vector<float>& values) {
  const auto pairwise = [](std::vector<float> terms) {
    for (std::size_t count = terms.size() / 2; count > 0; count /= 2) {
      for (std::size_t i = 0; i < count; ++i) terms[i] = terms[2 * i] + terms[2 * i + 1];
    }
    return terms[0];
  };
  std::vector<float> totals;
  for (std::size_t chunk = 0; chunk < values.size(); chunk += 4096) {
    std::vector<float> lanes(32);
    for (std::size_t i = chunk; i < chunk + 4096; ++i) {
      if (i % 256 >= 32) continue;
      std::vector<float> terms(8);
      for (std::size_t k = 0; k < 8 && i + 32 * k < values.size(); ++k) terms[k] = values[i + 32 * k];
      lanes[i % 32] += pairwise(terms);
    }
    totals.push_back(pairwise(lanes));
  }
  return totals.size() > 1 ? reproducible_sum(totals) : totals.empty() ? 0 : totals[0];
}

TEST(PortableReduce, SumsWrapAndStartFromTheInitialValue) {
  for (const std::size_t size : ragged_sizes) {
    const auto values = integers<std::uint32_t>(size);
    EXPECT_EQ(kw::reduce(test_target(), kw::Buffer{values}), std::reduce(values.begin(), values.end()));
    EXPECT_EQ(kw::reduce(test_target(), kw::Buffer{values}, 7U),
              std::reduce(values.begin(), values.end(), 7U));
  }
}

TEST(PortableReduce, KeepsTheOrderOfStructs) {
  for (const std::size_t size : ragged_sizes) {
    const std::vector<Affine> maps = samples::affine_maps(size);
    EXPECT_EQ(kw::reduce(test_target(), kw::Buffer{maps}, Affine{3, 5}, Compose{}),
              std::accumulate(maps.begin(), maps.end(), Affine{3, 5}, Compose{}));
  }
}

TEST(PortableReduce, AReproducibleSumHasTheBitsOfItsTree) {
  for (const std::size_t size : ragged_sizes) {
    std::vector<float> values;
    for (const int number : integers<int>(size))
      values.push_back(std::ldexp(static_cast<float>(number), number % 12));
    EXPECT_EQ(kw::reduce(test_target(), kw::Buffer{values}, kw::Reduction::reproducible),
              reproducible_sum(values));
  }
}

TEST(PortableReduce, ExtremesAreTheFirstOfEqualsAndNeverNaN) {
  for (const std::size_t size : ragged_sizes) {
    std::vector<float> values;
    for (const int number : integers<int>(size, -500, 500))
      values.push_back(number % 3 == 0 ? nan : static_cast<float>(number));
    expect_extremes(values);
    expect_extremes(std::vector(size, nan));
  }
  expect_extremes(std::vector(5000, 2.0F));
  expect_extremes<float>({nan, infinity, nan});
  expect_extremes<float>({0.0F, -0.0F});
  expect_extremes<float>({-0.0F, 0.0F, nan});
}

TEST(Reduce, AWiderInitialValueWidensTheElements) {
  const auto bytes = integers<std::int8_t>(100'003);
  EXPECT_EQ(kw::reduce(test_target(), kw::Buffer{bytes}.view(3, 100'000), std::int64_t{1} << 40),
            std::accumulate(bytes.begin() + 3, bytes.end(), std::int64_t{1} << 40));
  EXPECT_EQ(kw::reduce(test_target(), kw::Buffer<kw::half>(5000, kw::half(1)), 0.0F), 5000);
  EXPECT_EQ(kw::reduce(test_target(), kw::Buffer<bool>(777, true), 0), 777);
}

TEST(Reduce, TransformsOneBufferOrTwo) {
  const auto left = integers<int>(9001, -100, 100);
  const auto right = integers<int>(9002, -100, 100);
  const kw::Buffer x{left};
  const kw::Buffer y{right};
  EXPECT_EQ(kw::transform_reduce(test_target(), x, y.view(1, 9001), 1, std::plus{}, std::multiplies{}),
            std::inner_product(left.begin(), left.end(), right.begin() + 1, 1));
  const auto distance = KW_LAMBDA()(int value) { return std::abs(value - 7); };
  EXPECT_EQ(kw::transform_reduce(test_target(), x, 0, kw::Maximum{}, distance), 107);
  EXPECT_THAT([&] { (void)kw::transform_reduce(test_target(), x, y, 1, std::plus{}, std::multiplies{}); },
              throws_error("transform_reduce: the first input has 9001 elements, but the second has 9002"));
}

TEST(Reduce, AReproducibleProductIsRoundedBeforeItIsAdded) {
  std::vector<float> values;
  std::vector<float> squares;
  for (const int number : integers<int>(300)) {
    values.push_back(static_cast<float>(number));
    squares.push_back(values.back() * values.back());
  }
  const kw::Buffer x{values};
  for (std::size_t size = 33; size <= 300; ++size) {
    EXPECT_EQ(kw::transform_reduce(test_target(), x.view(0, size), x.view(0, size), 0.0F, std::plus{},
                                   std::multiplies{}, kw::Reduction::reproducible),
              reproducible_sum({squares.begin(), squares.begin() + static_cast<std::ptrdiff_t>(size)}));
  }
}

TEST(Reduce, FindsTheExtremesOfIntegers) {
  expect_extremes(integers<std::int8_t>(1'000'003));
  expect_extremes(std::vector(300, std::numeric_limits<std::int8_t>::min()));
}

TEST(Reduce, FilteredRowsKeepTheirOrderAndAreCounted) {
  using namespace kw::detail;
  for (const std::size_t size : ragged_sizes) {
    for (const std::uint32_t period : {1U, 2U, 9000U}) {
      const auto passes = KW_LAMBDA(period)(Affine map) { return map.offset % period == 0; };
      std::vector<Affine> maps = samples::affine_maps(size);
      const Rows rows = Rows(Column::of(kw::Buffer{maps})).filtered(function_of<bool, Affine>(passes));
      std::erase_if(maps, std::not_fn(passes));
      Work work(test_target(), "test");
      const Reduced reduced = reduce(work, rows, function_of<Affine, Affine, Affine>(Compose{}));
      EXPECT_EQ(reduced.count, maps.size());
      EXPECT_EQ(count_rows(work, rows), maps.size());
      ASSERT_EQ(reduced.value.has_value(), !maps.empty());
      if (maps.empty()) continue;
      EXPECT_EQ(reduced.value->as<Affine>(),
                std::accumulate(maps.begin(), maps.end(), Affine{1, 0}, Compose{}));
    }
  }
}

TEST(HugeReduce, GoesPast31Bits) {
  kw::Buffer<std::uint8_t> bytes(samples::huge_size, 1);
  bytes.view(samples::huge_size - 2, 1).write(std::array<std::uint8_t, 1>{9});
  EXPECT_EQ(kw::reduce(test_target(), bytes, std::uint64_t{0}), samples::huge_size + 8);
  EXPECT_EQ(kw::arg_max(test_target(), bytes), samples::huge_size - 2);
}

}  // namespace reduce_test
