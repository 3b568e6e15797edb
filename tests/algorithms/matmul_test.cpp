#include <cmath>
#include <cstdint>
#include <limits>

#include "matmul_support.hpp"
#include "support.hpp"

namespace matmul_test {

using matmul_support::check_product;
using matmul_support::check_products;

kw::Target own_kernels() { return kw::without_libraries(test_target()); }

TEST(PortableMatmul, EmptyAndTinyShapes) {
  for (const kw::MatmulShape shape :
       {kw::MatmulShape{0, 0, 0}, {0, 5, 3}, {5, 0, 3}, {4, 5, 0}, {1, 1, 1}, {7, 9, 5}, {9, 7, 1}})
    check_product<float>(test_target(), shape);
}

TEST(PortableMatmul, ThinShapes) {
  check_products<float>(test_target(), 1, 1, 4099);
  check_products<float>(test_target(), 37, 1, 301);
  check_products<float>(test_target(), 3, 37, 301);
  check_product<float>(test_target(), {1, 1, 70'001});
}

TEST(PortableMatmul, RaggedShapesWithAndWithoutALibrary) {
  EXPECT_EQ(check_products<float>(own_kernels(), 67, 70, 19), "");
  check_product<float>(own_kernels(), {7, 9, 1100});
  check_products<float>(test_target(), 67, 70, 19);
}

TEST(PortableMatmul, HalvesAreSummedAsFloats) { check_product<kw::half>(own_kernels(), {6, 5, 3000}); }

TEST(PortableMatmul, NanAndInfinityStayInTheirRowAndColumn) {
  constexpr std::size_t size = 35;
  std::vector<float> a(size * size, 1);
  std::vector<float> b(size * size, 1);
  a.back() = std::numeric_limits<float>::quiet_NaN();
  b.back() = std::numeric_limits<float>::infinity();
  for (const kw::Target& target : {test_target(), own_kernels()}) {
    kw::Buffer<float> c(size * size);
    kw::matmul(target, kw::Buffer{a}, kw::Buffer{b}, c, {size, size, size});
    std::vector<float> expected(size * size, size);
    for (std::size_t row = 0; row < size; ++row) expected[row * size + size - 1] = b.back();
    std::fill(expected.end() - size, expected.end(), a.back());
    EXPECT_THAT(c.read(), testing::Pointwise(testing::NanSensitiveFloatEq(), expected));
  }
}

TEST(Matmul, RandomShapes) {
  std::mt19937 random(1);
  const auto size = [&] { return std::size_t{1} + random() % (std::size_t{2} << random() % 7); };
  for (int round = 0; round < 40; ++round) {
    const kw::MatmulShape shape{size(), size(), 4 * size() - round % 4, random() % 2 == 0, random() % 2 == 0};
    check_product<float>(own_kernels(), shape);
    check_product<float>(test_target(), shape);
  }
  check_product<float>(own_kernels(), {261, 515, 18});
  check_product<float>(own_kernels(), {7, 300, 1030, true, true});
}

TEST(Matmul, EveryType) {
  const kw::MatmulShape shape{13, 70, 600};
  check_product<double>(own_kernels(), shape);
  check_product<std::int32_t>(own_kernels(), shape);
  check_product<std::uint32_t>(own_kernels(), shape);
  check_product<std::int64_t>(own_kernels(), shape);
  check_product<kw::bfloat16>(own_kernels(), shape);
  check_product<kw::bfloat16, float>(own_kernels(), shape);
  check_product<kw::half>(own_kernels(), {1, 1, 5000});
  check_product<kw::half>(own_kernels(), {2, 9, 100});
}

TEST(Matmul, OperandsMayBeOneBuffer) {
  const kw::Buffer x{std::vector<float>{1, 2, 3, 4, 5, 6}};
  kw::Buffer<float> gram(4);
  kw::matmul(test_target(), x, x, gram, {.rows = 2, .columns = 2, .depth = 3, .transpose_a = true});
  EXPECT_THAT(gram.read(), testing::ElementsAre(35, 44, 44, 56));
}

TEST(Matmul, RefusesWrongSizesAndAnOverlap) {
  kw::Buffer<float> six{std::vector<float>(6, 1)};
  kw::Buffer<float> four(4);
  kw::Buffer<float> none;
  constexpr std::size_t wraps_to_zero = std::size_t{1} << 32;
  const kw::Target target = test_target();
  const kw::MatmulShape square{2, 2, 2};
  const kw::MatmulShape deeper{2, 2, 3};
  const kw::MatmulShape vast{wraps_to_zero, wraps_to_zero, 0};
  EXPECT_THAT([&] { kw::matmul(target, six, six, four, square); },
              throws_error("a is to be 2 by 2, but has 6 elements"));
  EXPECT_THAT([&] { kw::matmul(target, six, four, four, deeper); }, throws_error("b is to be 3 by 2"));
  EXPECT_THAT([&] { kw::matmul(target, none, none, none, vast); },
              throws_error("c is to be 4294967296 by 4294967296"));
  EXPECT_THAT([&] { kw::matmul(target, four, six.view(0, 4), six.view(2, 4), square); },
              throws_error("c overlaps b"));
  EXPECT_THAT(six.read(), testing::Each(1));
}

TEST(HugeMatmul, ElementsPast31Bits) {
  constexpr std::size_t depth = (std::size_t{1} << 30) + 3;
  kw::Buffer<kw::half> a(2 * depth);
  kw::fill(test_target(), a.view(2 * depth - 2, 2), 3);
  kw::Buffer<kw::half> c(2);
  // The second line of `a` ends past element 2^31.
  kw::matmul(test_target(), a, a.view(depth, depth), c, {.rows = 2, .columns = 1, .depth = depth});
  EXPECT_THAT(c.read(), testing::ElementsAre(0, 18));
}

}  // namespace matmul_test
