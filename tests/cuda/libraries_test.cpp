// Algorithms on the stand-ins for cuBLAS and cuFFT.
#include <complex>
#include <numbers>

#include <kernway/kernway.hpp>

#include "../algorithms/matmul_support.hpp"
#include "algorithms/library_fft.hpp"
#include "driver/control.hpp"

namespace {

using matmul_support::check_product;
using matmul_support::check_products;

constexpr unsigned out_of_memory = 2;
constexpr kw::MatmulShape ragged{33, 37, 29};

class Libraries : public testing::Test {
 protected:
  void TearDown() override {
    kw::inject_faults("");
    EXPECT_EQ(test_driver::take_violations(), "");
  }

  kw::Device card{"cuda"};
};

/// Of two runs, compared with the definition. Returns the library that did it, if any.
template <class T = float>
std::string check_transform(const kw::Target& target, std::size_t length, bool is_inverse, bool is_in_place) {
  std::vector<std::complex<T>> numbers(2 * length);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = {T(i * i % 7), T(i % 5) - 2};
  const kw::Buffer input{numbers};
  const kw::Buffer<std::complex<T>> output =
      is_in_place ? input : kw::Buffer<std::complex<T>>(numbers.size());
  const double scale = is_inverse ? 0.25 : 1;
  const kw::Explanation explanation = kw::explain(target, [&](const kw::Target& explained) {
    using kw::detail::Column;
    kw::detail::Work work(explained, "fft");
    EXPECT_TRUE(fft_by_library(work, Column::of(input), Column::of(output), length, is_inverse, scale));
    work.finish();
  });

  const std::vector<std::complex<T>> found = output.read();
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    std::complex<double> sum;
    for (std::size_t i = 0; i < length; ++i) {
      const double angle = 2 * std::numbers::pi * double(i * k % length) / double(length);
      sum += std::complex<double>(numbers[k / length * length + i]) *
             std::polar(scale, is_inverse ? angle : -angle);
    }
    EXPECT_LT(std::abs(sum - std::complex<double>(found[k])), 10 * length * std::numeric_limits<T>::epsilon())
        << k;
  }
  return explanation.launches.at(0).library;
}

TEST_F(Libraries, CublasGetsRowMajorOperandsEitherWayRound) {
  EXPECT_EQ(check_products<float>(card, 33, 37, 29), "cuBLAS");
  EXPECT_EQ(check_product<double>(card, ragged), "cuBLAS");
  EXPECT_EQ(check_product<float>(kw::Queue(card), ragged), "cuBLAS");
}

TEST_F(Libraries, CublasSumsShortFloatsAsFloats) {
  EXPECT_EQ(check_product<kw::half>(card, {4, 5, 3000}), "cuBLAS");
  EXPECT_EQ((check_product<kw::bfloat16, float>(card, {4, 5, 3000})), "cuBLAS");
}

TEST_F(Libraries, TheKernelRunsIfCublasFails) {
  test_driver::fail_call("cublasGemmEx", out_of_memory);
  EXPECT_EQ(check_product<float>(card, ragged), "");
  test_driver::fail_call("cublasCreate", out_of_memory);
  const kw::Device other("cuda:1");
  EXPECT_EQ(check_product<float>(other, ragged), "");
  EXPECT_EQ(check_product<float>(other, ragged), "cuBLAS");
}

TEST_F(Libraries, CufftKeepsItsLatestPlans) {
  EXPECT_EQ(check_transform(card, 60, false, false), "cuFFT");
  const std::uint64_t plans = test_driver::calls_of("cufftPlan1d");
  EXPECT_EQ(check_transform(card, 60, true, true), "cuFFT");
  EXPECT_EQ(test_driver::calls_of("cufftPlan1d"), plans);
  for (const std::size_t length : {2, 3, 4, 5, 60})
    EXPECT_EQ(check_transform<double>(card, length, false, false), "cuFFT");
  EXPECT_EQ(test_driver::calls_of("cufftPlan1d") - test_driver::calls_of("cufftDestroy"), 4U);
}

TEST_F(Libraries, TheKernelRunsIfCufftFails) {
  test_driver::fail_call("cufftPlan1d", out_of_memory);
  EXPECT_EQ(check_transform(card, 2 * 2 * 3 * 5 * 7, false, false), "");
  test_driver::fail_call("cufftExec", out_of_memory);
  EXPECT_EQ(check_transform(card, 2, true, true), "");
}

TEST_F(Libraries, ABridgeMovesTheirLaunchesToADeviceWithoutThem) {
  const kw::Bridge bridge({.default_backend = "cuda:0", .fallback_chain = {"cpu"}, .max_retries = 0});
  kw::inject_faults("cuda:partial");
  EXPECT_EQ(check_transform(bridge, 210, true, true), "");
  EXPECT_EQ(check_product<kw::half>(bridge, ragged), "");
  kw::inject_faults("");
}

TEST_F(Libraries, AFullResetDestroysHandlesAndPlans) {
  check_product<float>(card, ragged);
  check_transform(card, 8, false, false);
  const std::uint64_t handles = test_driver::calls_of("cublasDestroy");
  const std::uint64_t plans = test_driver::calls_of("cufftDestroy");
  card.reset({.reset_type = kw::ResetType::full, .force = true});
  EXPECT_GT(test_driver::calls_of("cublasDestroy"), handles);
  EXPECT_GT(test_driver::calls_of("cufftDestroy"), plans);
  EXPECT_EQ(check_product<float>(card, ragged), "cuBLAS");
}

}  // namespace
