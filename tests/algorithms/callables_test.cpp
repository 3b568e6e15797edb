#include <cmath>
#include <cstdint>
#include <numeric>

#include "support.hpp"

namespace callables_test {

using testing::ElementsAre;

template <class Result = int, class T, class F>
std::vector<Result> mapped(const std::vector<T>& values, const F& function) {
  kw::Buffer<Result> output(values.size());
  kw::transform(test_target(), kw::Buffer{values}, output, function);
  return output.read();
}

const std::vector<int> one_two_three{1, 2, 3};

struct Mixed {
  char tag;
  bool flag;
  std::int16_t small;
  float ratio;
  double weight;

  friend bool operator==(const Mixed&, const Mixed&) = default;
};

TEST(Callables, CapturesOfEveryAlignmentArrive) {
  const char tag = 3;
  for (const double scale : {2.0, -0.5}) {
    const Mixed mixed{1, true, -300, 0.25F, 8};
    const std::array<std::int16_t, 3> table{10, 20, 30};
    const auto function = KW_LAMBDA(tag, scale, mixed, table)(int x) {
      return Mixed{static_cast<char>(tag + x), x > 1 && mixed.flag, table[x - 1], mixed.ratio,
                   scale * mixed.small};
    };
    EXPECT_THAT(mapped<Mixed>(one_two_three, function), ElementsAre(function(1), function(2), function(3)));
  }
}

TEST(Callables, TwoOnOneLineStayApart) {
  // clang-format off
  EXPECT_THAT(mapped(mapped(one_two_three, KW_LAMBDA()(int x) { return x + 1; }), KW_LAMBDA()(int x) { return x * 10; }), ElementsAre(20, 30, 40));
  // clang-format on
}

template <int factor>
std::vector<int> multiples() {
  return mapped(one_two_three, KW_LAMBDA()(auto x) { return x * factor; });
}

TEST(Callables, EachInstantiationOfATemplateHasItsOwn) {
  EXPECT_THAT(multiples<2>(), ElementsAre(2, 4, 6));
  EXPECT_THAT(multiples<5>(), ElementsAre(5, 10, 15));
}

template <auto addend>
std::vector<int> sums() {
  return mapped(one_two_three, KW_LAMBDA()(int x) { return static_cast<int>(x + addend); });
}

TEST(Callables, AreFoundWhereCompilersMangleDifferently) {
  EXPECT_THAT(sums<2>(), ElementsAre(3, 4, 5));
  EXPECT_THAT(sums<3U>(), ElementsAre(4, 5, 6));

  const auto sizes = []<class T>(T /*tag*/) {
    return mapped(one_two_three, KW_LAMBDA()(int x) { return x * static_cast<int>(sizeof(T)); });
  };
  EXPECT_THAT(sizes(0.0), ElementsAre(8, 16, 24));
  EXPECT_THAT(sizes(short{}), ElementsAre(2, 4, 6));

  const auto with_local_functor = [] {
    struct Local {
      int operator()(int x) const { return -x; }
    };
    return mapped(one_two_three, Local{});
  };
  EXPECT_THAT(with_local_functor(), ElementsAre(-1, -2, -3));
}

struct Polynomial {
  int constant;
  int operator()(int x) const {
    static constexpr std::array squares{0, 1, 4, 9};
    return squares[x] + constant;
  }
};

TEST(Callables, FunctorsMembersAndOperatorsNeedNoMacro) {
  EXPECT_THAT(mapped(one_two_three, Polynomial{100}), ElementsAre(101, 104, 109));
  EXPECT_THAT(mapped(std::vector<Mixed>{{1, false, -7, 2, 3}, {4, true, 9, 5, 6}}, &Mixed::small),
              ElementsAre(-7, 9));
  kw::Buffer numbers{one_two_three};
  kw::transform(test_target(), numbers, numbers, numbers, std::multiplies<>{});
  EXPECT_THAT(numbers.read(), ElementsAre(1, 4, 9));
}

struct Ulp {
  int operator()(int x) const { return x + 1; }
};

namespace other {
struct Ulp {
  int operator()(int x) const { return x - 1; }
};
}  // namespace other

TEST(Callables, NamesakesThatLookLikeMangledLambdasStayApart) {
  EXPECT_THAT(mapped(one_two_three, Ulp{}), ElementsAre(2, 3, 4));
  EXPECT_THAT(mapped(one_two_three, other::Ulp{}), ElementsAre(0, 1, 2));
}

TEST(Callables, AnOperatorOfANarrowTypeWraps) {
  const kw::Buffer<std::uint8_t> bytes(1, 200);
  kw::Buffer<int> sum(1);
  kw::transform(test_target(), bytes, bytes, sum, std::plus<std::uint8_t>{});
  EXPECT_THAT(sum.read(), ElementsAre(144));
}

TEST(Callables, AFaultNamesTheUsersLine) {
  EXPECT_THAT([] { mapped(std::vector{1, 4}, Polynomial{0}); },
              throws_error<kw::KernelError>("callables_test.cpp"));
  EXPECT_NO_THROW(test_device().synchronize());
}

TEST(Elementwise, FillsAViewAndRefusesAShiftedOutput) {
  kw::Buffer<int> numbers(5);
  kw::fill(test_target(), numbers.view(1, 3), 7);
  EXPECT_THAT(numbers.read(), ElementsAre(0, 7, 7, 7, 0));
  EXPECT_THAT([&] { kw::transform(test_target(), numbers.view(0, 4), numbers.view(1, 4), Polynomial{}); },
              throws_error("overlaps"));
  EXPECT_THAT([&] { kw::transform(test_target(), numbers, numbers.view(1, 4), Polynomial{}); },
              throws_error("has 5 elements"));
}

}  // namespace callables_test
