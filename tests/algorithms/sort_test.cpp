#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "algorithms/sort.hpp"
#include "algorithms/top_k.hpp"
#include "support.hpp"

namespace sort_test {

using kw::Order;
using testing::ElementsAre;

constexpr std::array both_orders{Order::ascending, Order::descending};

enum class Shape : std::uint8_t {
  any_bits,
  all_equal,
  few_values,
  extremes,
  skewed,
  nested,
  rising,
  falling
};
constexpr std::array all_shapes{Shape::any_bits, Shape::all_equal, Shape::few_values, Shape::extremes,
                                Shape::skewed,   Shape::nested,    Shape::rising,     Shape::falling};

template <class T>
T from_bits(std::uint64_t bits) {
  T value;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

template <class T>
T make_key(Shape shape, std::size_t index, std::size_t size, std::mt19937_64& random) {
  constexpr unsigned width = 8 * sizeof(T);
  constexpr std::uint64_t sign = std::uint64_t{1} << (width - 1);
  const std::uint64_t bits = random();
  switch (shape) {
    case Shape::any_bits:
      return from_bits<T>(bits);
    case Shape::all_equal:
      return from_bits<T>(7);
    case Shape::few_values:
      return from_bits<T>(bits % 5 * 3);
    case Shape::extremes: {
      // Of floats: both zeros, subnormals, infinities, and NaNs of either sign with different payloads.
      const std::array<std::uint64_t, 7> patterns{
          0, 1, sign, sign + 1, sign - 1, sign - 2, ~std::uint64_t{0}};
      if (bits % 9 < 7) return from_bits<T>(patterns[bits % 9]);
      if constexpr (kw::detail::Float<T>)
        return bits % 9 == 7 ? std::numeric_limits<T>::infinity() : -std::numeric_limits<T>::infinity();
      return from_bits<T>(bits);
    }
    case Shape::skewed:
      return from_bits<T>(bits % 4 != 0 ? 42 : random() >> (bits / 4 % 64));
    case Shape::nested:
      // Clusters within clusters, so that the leading digits tie again and again.
      return from_bits<T>(bits & random() & 0x8010'0200'4008'0107);
    default:
      return from_bits<T>(shape == Shape::rising ? index : size - index);
  }
}

template <class T>
std::vector<T> make_keys(Shape shape, std::size_t size) {
  std::mt19937_64 random(size);
  std::vector<T> keys(size);
  for (std::size_t i = 0; i < size; ++i) keys[i] = make_key<T>(shape, i, size, random);
  return keys;
}

template <class T>
bool precedes(T a, T b, Order order) {
  if (kw::detail::is_nan(a) || kw::detail::is_nan(b)) return !kw::detail::is_nan(a);
  return order == Order::ascending ? a < b : b < a;
}

std::vector<std::uint32_t> count_up(std::size_t size) {
  std::vector<std::uint32_t> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class T>
std::vector<std::uint32_t> stable_order(const std::vector<T>& keys, Order order) {
  std::vector indices = count_up(keys.size());
  std::stable_sort(indices.begin(), indices.end(),
                   [keys = keys.data(), order](auto a, auto b) { return precedes(keys[a], keys[b], order); });
  return indices;
}

/// Compares bits, which tells zeros and NaNs apart.
template <class T>
testing::AssertionResult holds(const kw::Buffer<T>& buffer, const std::vector<T>& input,
                               std::span<const std::uint32_t> indices) {
  const std::vector found = buffer.read();
  if (found.size() != indices.size())
    return testing::AssertionFailure() << found.size() << " elements, not " << indices.size();
  for (std::size_t i = 0; i < found.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a sort must keep the very bits.
    if (std::memcmp(&found[i], &input[indices[i]], sizeof(T)) != 0)
      return testing::AssertionFailure() << "element " << i << " is not input " << indices[i];
  }
  return testing::AssertionSuccess();
}

/// Calls `check(keys, order)` for each shape, with the orders in turn.
template <class T, class Check>
void for_each_shape(std::initializer_list<std::size_t> sizes, const Check& check) {
  std::size_t turn = 0;
  for (const std::size_t size : sizes) {
    for (const Shape shape : all_shapes) {
      SCOPED_TRACE(testing::Message() << size << " keys of shape " << static_cast<int>(shape));
      check(make_keys<T>(shape, size), both_orders[turn++ % 2]);
    }
    ++turn;
  }
}

template <class T>
void check_sort(const std::vector<T>& input, Order order) {
  kw::Buffer keys{input};
  kw::sort(test_target(), keys, order);
  EXPECT_TRUE(holds(keys, input, stable_order(input, order)));
}

template <class T>
void check_pairs(const std::vector<T>& input, Order order) {
  const std::vector numbers = count_up(input.size());
  const std::vector<std::uint64_t> wide(numbers.begin(), numbers.end());
  kw::Buffer keys{input};
  kw::Buffer values{wide};
  kw::sort_by_key(test_target(), keys, values, order);
  const std::vector expected = stable_order(input, order);
  EXPECT_TRUE(holds(keys, input, expected));
  EXPECT_TRUE(holds(values, wide, expected));
}

template <class T>
void check_top(const std::vector<T>& input, Order order, std::initializer_list<std::size_t> counts) {
  const kw::Buffer values{input};
  const std::vector sorted = stable_order(input, order);
  for (const std::size_t k : counts) {
    const auto top = kw::top_k(test_target(), values, k, order);
    const std::span expected(sorted.data(), std::min(k, sorted.size()));
    EXPECT_TRUE(holds(top.values, input, expected)) << "k = " << k;
    EXPECT_TRUE(std::ranges::equal(top.indices.read(), expected)) << "k = " << k;
  }
}

TEST(PortableSort, PairsAreSortedStablyWithNanLast) {
  for_each_shape<float>({0, 1, 2, 31, 257, 4099}, check_pairs<float>);
  check_pairs(make_keys<float>(Shape::skewed, 45'001), Order::ascending);
}

TEST(PortableSort, TopKIsTheStartOfTheSort) {
  for_each_shape<float>({0, 1, 257},
                        [](const auto& keys, Order order) { check_top(keys, order, {0, 3, 1000}); });
  for_each_shape<float>({4099}, [](const auto& keys, Order order) { check_top(keys, order, {10}); });
}

TEST(PortableSort, UniqueKeepsTheFirstOfEachRun) {
  for_each_shape<float>({0, 1, 2, 1000}, [](const std::vector<float>& input, Order order) {
    std::vector expected = count_up(input.size());
    const auto are_equal = [&](auto a, auto b) {
      return !precedes(input[a], input[b], order) && !precedes(input[b], input[a], order);
    };
    expected.erase(std::unique(expected.begin(), expected.end(), are_equal), expected.end());
    EXPECT_TRUE(holds(kw::unique(test_target(), kw::Buffer{input}), input, expected));
  });
}

TEST(Sort, LargeInputsOfEveryShape) {
  for_each_shape<std::int64_t>({70'001}, check_sort<std::int64_t>);
  for_each_shape<float>({70'001}, check_pairs<float>);
}

TEST(Sort, KeysOfEveryKind) {
  enum class Level : std::int8_t {};
  for_each_shape<Level>({9000}, check_sort<Level>);
  for_each_shape<kw::half>({300}, check_sort<kw::half>);
  for_each_shape<double>({300}, check_sort<double>);

  kw::Buffer<bool> flags(3);
  kw::fill(test_target(), flags.view(0, 1), true);
  kw::sort(test_target(), flags);
  EXPECT_THAT(flags.read(), ElementsAre(false, false, true));
}

struct Sale {
  std::uint32_t number;
  std::int16_t shop;
  std::uint16_t count;
  float price;
};

std::vector<Sale> make_sales(std::size_t size) {
  std::mt19937 random(1);
  std::vector<Sale> sales;
  for (const std::uint32_t number : count_up(size)) {
    sales.push_back({number, static_cast<std::int16_t>(random() % 2000 - 1000),
                     static_cast<std::uint16_t>(random() % 8), static_cast<float>(random() % 100)});
  }
  return sales;
}

/// Gives the kernels that the sort launched.
template <class F>
std::string check_sales(std::size_t size, const F& key, Order order) {
  const std::vector input = make_sales(size);
  std::vector<double> keys;
  keys.reserve(size);
  for (const Sale& sale : input) keys.push_back(std::invoke(key, sale));
  kw::Buffer sales{input};
  const kw::Explanation work =
      kw::explain(test_target(), [&](const kw::Target& target) { kw::sort(target, sales, key, order); });
  EXPECT_TRUE(holds(sales, input, stable_order(keys, order)));
  return to_string(work);
}

struct ItemsPerBox {
  int boxes;
  int operator()(const Sale& sale) const { return sale.count / boxes; }
};

TEST(Sort, StructsByAMemberOrACallable) {
  using testing::HasSubstr;
  const auto revenue = KW_LAMBDA()(const Sale& sale) { return sale.price * sale.count; };
  EXPECT_THAT(check_sales(500, revenue, Order::ascending), HasSubstr("gather"))
      << "a key that rounds is stored";
  EXPECT_THAT(check_sales(2000, ItemsPerBox{3}, Order::ascending), Not(HasSubstr("gather")));
  check_sales(500, &Sale::shop, Order::descending);
}

TEST(Sort, WideValuesFollowTheirKeys) {
  using Wide = std::array<std::uint32_t, 25>;
  const std::vector input = make_keys<float>(Shape::extremes, 300);
  std::vector<Wide> wide(input.size());
  for (std::size_t i = 0; i < wide.size(); ++i) std::iota(wide[i].begin(), wide[i].end(), i);
  kw::Buffer keys{input};
  kw::Buffer values{wide};
  kw::sort_by_key(test_target(), keys, values);
  const std::vector expected = stable_order(input, Order::ascending);
  EXPECT_TRUE(holds(keys, input, expected));
  EXPECT_TRUE(holds(values, wide, expected));
}

TEST(Sort, AKeyThatFaultsLeavesTheElements) {
  const std::vector input = make_sales(100);
  kw::Buffer sales{input};
  EXPECT_THAT([&] { kw::sort(test_target(), sales, ItemsPerBox{0}); },
              throws_error<kw::KernelError>("sort_test.cpp"));
  EXPECT_TRUE(holds(sales, input, count_up(input.size())));
}

TEST(Sort, ViewsLeaveTheirSurroundings) {
  kw::Buffer numbers{std::vector<std::int64_t>{9, 5, 3, 4, 0}};
  kw::sort(test_target(), numbers.view(1, 3));
  EXPECT_THAT(numbers.read(), ElementsAre(9, 3, 4, 5, 0));
  EXPECT_THAT([&] { kw::sort_by_key(test_target(), numbers.view(0, 3), numbers.view(2, 3)); },
              throws_error("the keys overlap the values"));
  EXPECT_THAT([&] { kw::sort_by_key(test_target(), numbers.view(0, 2), numbers.view(2, 3)); },
              throws_error("keys has 2 elements"));
}

TEST(TopK, AnyCountOfEveryShape) {
  for_each_shape<float>({30'011}, [](const auto& keys, Order order) {
    check_top(keys, order, {1, 100, 14'000, 20'000, std::numeric_limits<std::size_t>::max()});
  });
}

TEST(TopK, SeveralKeysOfFilteredRows) {
  namespace detail = kw::detail;
  const std::vector major = make_keys<std::int8_t>(Shape::few_values, 20'000);
  const std::vector minor = make_keys<std::int8_t>(Shape::any_bits, major.size());
  std::vector expected = count_up(major.size());
  std::erase_if(expected, [&](auto i) { return minor[i] % 3 == 0; });
  std::ranges::stable_sort(expected, {}, [&](auto i) { return std::pair(-major[i], minor[i]); });
  expected.resize(500);

  detail::Work work(test_target(), "top_k");
  const detail::Rows rows({detail::Column::of(kw::Buffer{major}), detail::Column::of(kw::Buffer{minor})});
  const auto passes = detail::function_of<bool, std::int8_t, std::int8_t>(
      KW_LAMBDA()(std::int8_t, std::int8_t value) { return value % 3 != 0; });
  const detail::Columns top = detail::top_k(work, rows.filtered(passes),
                                            std::array{Order::descending, Order::ascending}, expected.size());
  work.finish();
  EXPECT_TRUE(holds(top[0].as<std::int8_t>(), major, expected));
  EXPECT_TRUE(holds(top[1].as<std::int8_t>(), minor, expected));
}

TEST(HugeSort, BytesPast31Bits) {
  constexpr std::size_t period = 251;
  constexpr std::size_t repeats = (std::size_t{1} << 31U) / period + 1000;
  kw::Buffer<std::uint8_t> bytes(period * repeats);
  std::vector<std::uint8_t> part(period * 1000);
  for (std::size_t i = 0; i < part.size(); ++i) part[i] = i * 100 % period;
  for (std::size_t first = 0; first < bytes.size(); first += part.size()) {
    const std::size_t count = std::min(part.size(), bytes.size() - first);
    bytes.view(first, count).write(std::span(part).first(count));
  }

  kw::sort(test_target(), bytes);
  for (std::size_t value = 0; value < period; ++value)
    ASSERT_TRUE(bytes.view(value * repeats, repeats).read() == std::vector<std::uint8_t>(repeats, value))
        << value;
  kw::fill(test_target(), bytes.view(bytes.size() - 1, 1), 255);
  EXPECT_THAT(kw::top_k(test_target(), bytes, 2).indices.read(),
              ElementsAre(bytes.size() - 1, (period - 1) * repeats));
}

}  // namespace sort_test
