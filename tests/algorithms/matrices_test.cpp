// Transposition, convolution and sparse products. Small whole numbers make every sum exact, in any order.
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "support.hpp"

namespace matrices_test {

using kw::Convolution;
using kw::MatrixShape;

template <class T>
std::vector<T> small_numbers(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> numbers(size);
  for (T& number : numbers) number = static_cast<T>(static_cast<int>(random() % 9) - 4);
  return numbers;
}

template <class T>
void check_transpose(MatrixShape shape) {
  std::vector<T> matrix(shape.rows * shape.columns);
  std::mt19937 random(1);
  for (std::byte& byte : std::as_writable_bytes(std::span(matrix))) byte = static_cast<std::byte>(random());
  std::vector<T> expected(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i)
    expected[i % shape.columns * shape.rows + i / shape.columns] = matrix[i];
  kw::Buffer<T> output(matrix.size() + 1);
  kw::transpose(test_target(), kw::Buffer{matrix}, shape, output.view(1, matrix.size()));
  EXPECT_EQ(output.view(1, matrix.size()).read(), expected) << shape.rows << " x " << shape.columns;
}

TEST(PortableMatrices, TransposesAnyShape) {
  for (const MatrixShape shape :
       {MatrixShape{0, 0}, {0, 5}, {1, 1}, {1, 300}, {300, 1}, {3, 257}, {257, 3}, {33, 70}})
    check_transpose<std::uint32_t>(shape);
}

TEST(Transpose, TakesAnyElement) {
  check_transpose<std::uint8_t>({129, 257});
  check_transpose<std::array<std::uint8_t, 3>>({64, 64});
  check_transpose<std::array<std::uint64_t, 5>>({45, 37});
}

TEST(Transpose, RefusesWrongSizes) {
  kw::Buffer<int> six(6);
  kw::Buffer<int> other(6);
  kw::Buffer<int> none;
  const kw::Target target = test_target();
  EXPECT_THAT([&] { kw::transpose(target, six, {2, 4}, other); },
              throws_error("has 6 elements, but must have 2 x 4"));
  EXPECT_THAT([&] { kw::transpose(target, none, {1ULL << 32U, 1ULL << 32U}, none); },
              throws_error("has 0 elements"));
  EXPECT_THAT([&] { kw::transpose(target, six, {2, 3}, other.view(0, 5)); }, throws_error("5"));
  EXPECT_THAT([&] { kw::transpose(target, six, {2, 3}, six); }, throws_error("overlaps"));
}

/// The middle of the full convolution, to which each pair of elements adds its product.
template <class T>
std::vector<T> convolution_of(const std::vector<T>& a, MatrixShape a_shape, const std::vector<T>& b,
                              MatrixShape b_shape, MatrixShape shape) {
  const MatrixShape whole{a_shape.rows + b_shape.rows - 1, a_shape.columns + b_shape.columns - 1};
  const auto place = [&](std::size_t i, MatrixShape own) {
    return i / own.columns * whole.columns + i % own.columns;
  };
  std::vector<std::int64_t> full(whole.rows * whole.columns);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j)
      full[place(i, a_shape) + place(j, b_shape)] +=
          static_cast<std::int64_t>(a[i]) * static_cast<std::int64_t>(b[j]);
  }
  const std::size_t corner =
      (whole.rows - shape.rows) / 2 * whole.columns + (whole.columns - shape.columns) / 2;
  std::vector<T> part(shape.rows * shape.columns);
  for (std::size_t i = 0; i < part.size(); ++i) part[i] = static_cast<T>(full[corner + place(i, shape)]);
  return part;
}

template <class T>
void check_convolution(MatrixShape image_shape, MatrixShape filter_shape,
                       std::initializer_list<Convolution> parts = {Convolution::full, Convolution::same,
                                                                   Convolution::valid}) {
  const std::vector image = small_numbers<T>(image_shape.rows * image_shape.columns, 1);
  const std::vector filter = small_numbers<T>(filter_shape.rows * filter_shape.columns, 2);
  for (const Convolution part : parts) {
    const MatrixShape shape = kw::convolved_shape(image_shape, filter_shape, part);
    kw::Buffer<T> output(shape.rows * shape.columns, T(99));
    kw::convolve(test_target(), kw::Buffer{image}, image_shape, kw::Buffer{filter}, filter_shape, output,
                 part);
    EXPECT_TRUE(output.read() == convolution_of(image, image_shape, filter, filter_shape, shape))
        << image_shape.rows << " x " << image_shape.columns << " with " << filter_shape.rows << " x "
        << filter_shape.columns << ", part " << static_cast<int>(part);
  }
}

std::vector<float> convolved(const std::vector<float>& signal, const std::vector<float>& filter,
                             Convolution part) {
  kw::Buffer<float> output(kw::convolved_size(signal.size(), filter.size(), part));
  kw::convolve(test_target(), kw::Buffer{signal}, kw::Buffer{filter}, output, part);
  return output.read();
}

TEST(PortableMatrices, ConvolvesAsSciPyDoes) {
  using testing::ElementsAre;
  EXPECT_THAT(convolved({1, 2, 3}, {1, 10}, Convolution::full), ElementsAre(1, 12, 23, 30));
  EXPECT_THAT(convolved({1, 2, 3}, {1, 10}, Convolution::same), ElementsAre(1, 12, 23));
  EXPECT_THAT(convolved({1, 2, 3}, {1, 10}, Convolution::valid), ElementsAre(12, 23));
  EXPECT_THAT(convolved({1, 10}, {1, 2, 3}, Convolution::same), ElementsAre(12, 23));
  EXPECT_THAT(convolved({}, {1, 2}, Convolution::full), ElementsAre());
  // Zeros around the signal would make NaN of the infinity.
  constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(convolved({1, 2}, {infinity, 1}, Convolution::full), ElementsAre(infinity, infinity, 2));
}

TEST(PortableMatrices, ConvolvesAnyShapes) {
  check_convolution<float>({1, 1}, {1, 1});
  check_convolution<float>({1, 257}, {1, 6});
  check_convolution<float>({5, 1}, {32, 1});
  check_convolution<float>({9, 31}, {4, 3});
  check_convolution<float>({2, 3}, {5, 8});
  check_convolution<float>({7, 2}, {2, 9}, {Convolution::full, Convolution::same});
}

TEST(Convolution, TakesOtherNumbersAndSizes) {
  check_convolution<double>({1, 4099}, {1, 130});
  check_convolution<std::int8_t>({40, 300}, {5, 7});
  check_convolution<kw::half>({1, 1000}, {1, 9});
}

TEST(Convolution, RefusesWrongSizes) {
  kw::Buffer<float> six(6);
  kw::Buffer<float> output(6);
  const kw::Target target = test_target();
  EXPECT_THAT([&] { kw::convolve(target, six, six, output); },
              throws_error("the output has 6 elements, but must have 11"));
  EXPECT_THAT([&] { kw::convolve(target, six, {2, 2}, six, {2, 3}, output); },
              throws_error("the image has 6"));
  EXPECT_THAT([&] { kw::convolve(target, six, {3, 2}, six, {2, 3}, output, Convolution::valid); },
              throws_error("no part is valid"));
  EXPECT_THAT([&] { kw::convolve(target, output, six, output, Convolution::same); },
              throws_error("overlaps"));
}

template <class T, class Index, class Offset = Index>
void check_sparse(const std::vector<std::size_t>& row_lengths, std::size_t width) {
  std::vector<Offset> offsets{0};
  for (const std::size_t length : row_lengths)
    offsets.push_back(static_cast<Offset>(offsets.back() + length));
  const std::vector values = small_numbers<T>(offsets.back(), 3);
  const std::vector input = small_numbers<T>(width, 4);
  std::mt19937 random(5);
  std::vector<Index> columns;
  std::vector<T> expected(row_lengths.size());
  for (std::size_t row = 0; row < expected.size(); ++row) {
    for (Offset entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      expected[row] += values[entry] * input[columns.emplace_back(static_cast<Index>(random() % width))];
  }
  kw::Buffer<T> output(expected.size(), T(99));
  const kw::CsrMatrix matrix{kw::Buffer{offsets}, kw::Buffer{columns}, kw::Buffer{values}};
  kw::sparse_multiply(test_target(), matrix, kw::Buffer{input}, output);
  EXPECT_EQ(output.read(), expected) << expected.size() << " rows, " << values.size() << " values";
}

/// Mostly empty or short, and a few very long.
std::vector<std::size_t> skewed_lengths(std::size_t rows) {
  std::mt19937 random(6);
  std::vector<std::size_t> lengths(rows);
  for (std::size_t& length : lengths) length = rows / (1 + random() % rows) - 1;
  return lengths;
}

TEST(PortableMatrices, MultipliesSparseRowsOfAnyLengths) {
  check_sparse<float, std::int32_t>({}, 0);
  check_sparse<float, std::int32_t>({1}, 1);
  check_sparse<float, std::int32_t>(std::vector<std::size_t>(100, 0), 0);
  check_sparse<float, std::int32_t>(std::vector<std::size_t>(40, 15), 7);
  check_sparse<float, std::int32_t>({0, 16, 17'000, 0, 1}, 50);
  check_sparse<float, std::int32_t>(skewed_lengths(300), 300);
}

TEST(PortableMatrices, ASparseProductStaysOnABridgesDevice) {
  const kw::Bridge bridge({.default_backend = std::string(test_device_name())});
  kw::inject_faults("");
  kw::Buffer<float> output(10'000);
  const kw::CsrMatrix empty{kw::Buffer<int>(output.size() + 1), kw::Buffer<int>(0), kw::Buffer<float>(0)};
  const kw::Explanation run = kw::explain(bridge, [&](const kw::Target& target) {
    kw::sparse_multiply(target, empty, kw::Buffer<float>(1), output);
  });
  EXPECT_LT(run.bytes_downloaded, output.size());
}

TEST(Sparse, TakesOtherTypesAndHugeRows) {
  check_sparse<double, std::uint32_t, std::uint64_t>({3, 600'000, 0, 0, 16'383, 16'384, 40'000}, 1000);
  check_sparse<std::int64_t, std::int64_t>(skewed_lengths(30'000), 30'000);
}

TEST(PortableMatrices, NamesWhatIsMalformedInASparseMatrix) {
  const auto multiply = [](const std::vector<int>& offsets, const std::vector<int>& columns) {
    return [=] {
      kw::sparse_multiply(test_target(),
                          kw::CsrMatrix{kw::Buffer{offsets}, kw::Buffer{columns}, kw::Buffer<float>(3)},
                          kw::Buffer<float>(4), kw::Buffer<float>(2));
    };
  };
  EXPECT_THAT(multiply({0, 3}, {0, 1, 2}), throws_error("needs 3 offsets, but the matrix has 2"));
  EXPECT_THAT(multiply({0, 1, 3}, {0, 1}), throws_error("columns has 2"));
  EXPECT_THAT(multiply({1, 2, 3}, {0, 1, 2}), throws_error("offsets[0] is 1"));
  EXPECT_THAT(multiply({0, -1, 3}, {0, 1, 2}), throws_error("offsets[1] is -1"));
  EXPECT_THAT(multiply({0, 4, 3}, {0, 1, 2}),
              throws_error("offsets[2] is 3, which is below the 4 before it"));
  EXPECT_THAT(multiply({0, 1, 2}, {0, 1, 2}),
              throws_error("the last offset is 2, but the matrix has 3 values"));
  EXPECT_THAT(multiply({0, 1, 3}, {0, 4, 9}), throws_error("columns[1] is 4, but the input has 4 elements"));
  EXPECT_THAT(multiply({0, 1, 3}, {0, 1, -1}), throws_error("columns[2] is -1"));
}

TEST(HugeMatrices, TransposesAndConvolvesPast31Bits) {
  constexpr MatrixShape shape{46'349, 46'351};
  constexpr std::size_t size = shape.rows * shape.columns;
  kw::Buffer<std::uint8_t> input(size);
  kw::Buffer<std::uint8_t> output(size);
  const kw::RandomBits<std::uint8_t> bits;
  kw::fill_random(test_target(), input, bits, 7);
  const auto check_samples = [&](const auto& expected) {
    for (std::size_t back = 0; back < size - 1; back += 1 + back / 8)
      ASSERT_EQ(output.view(size - 1 - back, 1).read()[0], expected(size - 1 - back)) << back;
  };
  kw::transpose(test_target(), input, shape, output);
  check_samples(
      [&](std::size_t i) { return kw::draw(bits, 7, i % shape.rows * shape.columns + i / shape.rows); });
  kw::convolve(test_target(), input, kw::Buffer<std::uint8_t>(2, 1), output, Convolution::same);
  check_samples([&](std::size_t i) {
    return static_cast<std::uint8_t>(kw::draw(bits, 7, i) + kw::draw(bits, 7, i - 1));
  });
}

}  // namespace matrices_test
