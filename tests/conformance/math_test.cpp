#include "kernels/math.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "harness.hpp"
#include "kernels/modes.hpp"

namespace conformance {
namespace {

using std::vector;

template <class T>
constexpr const char* type_name = sizeof(T) == 4 ? "float" : "double";

template <class T>
struct Operands {
  vector<T> x, y;
};

/// Each pair of special values, then every magnitude, then the ranges that programs mostly use.
template <class T>
Operands<T> make_operands() {
  using Limits = std::numeric_limits<T>;
  vector<T> special = {0,
                       1,
                       2,
                       3,
                       0.5,
                       1.5,
                       2.5,
                       10,
                       88.5,
                       89.25,
                       103,
                       709.5,
                       710.25,
                       745,
                       1e5,
                       8388607.5,
                       1e22,
                       std::numbers::pi_v<T>,
                       std::numbers::pi_v<T> / 2,
                       std::nextafter(T{0.5}, T{0}),
                       1 + Limits::epsilon(),
                       1 - Limits::epsilon(),
                       Limits::min(),
                       Limits::min() / 3,
                       Limits::denorm_min(),
                       Limits::max(),
                       Limits::infinity()};
  for (const T value : vector(special)) special.push_back(-value);
  special.push_back(Limits::quiet_NaN());
  Operands<T> operands;
  for (const T y : special) {
    operands.x.insert(operands.x.end(), special.begin(), special.end());
    operands.y.insert(operands.y.end(), special.size(), y);
  }
  std::mt19937_64 random(1);
  const auto within = [&](long double limit) {
    return (std::ldexp(static_cast<long double>(random()), -63) - 1) * limit;
  };
  for (vector<T>* values : {&operands.x, &operands.y}) {
    for (int i = 0; i < 4000; ++i) {
      const int exponent =
          Limits::max_exponent - static_cast<int>(random() % (2 * Limits::max_exponent + Limits::digits));
      values->push_back(static_cast<T>(std::ldexp(within(1), exponent)));
    }
    for (const long double limit : {1e-3L, 1.0L, 4.0L, 30.0L, 180.0L, 760.0L, 1e6L}) {
      for (int i = 0; i < 2000; ++i) values->push_back(static_cast<T>(within(limit)));
    }
  }
  return operands;
}

template <class T>
long double error_in_ulp(T actual, long double exact) {
  using Limits = std::numeric_limits<T>;
  constexpr long double wrong = std::numeric_limits<long double>::infinity();
  if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) && std::isnan(actual) ? 0 : wrong;
  if (exact == 0 && std::signbit(exact) != std::signbit(actual)) return wrong;
  if (std::isinf(actual) || std::isinf(exact)) return actual == static_cast<T>(exact) ? 0 : wrong;
  const int exponent =
      std::max(exact == 0 ? Limits::min_exponent : std::ilogb(exact) + 1, Limits::min_exponent);
  return std::ldexp(std::abs(actual - exact), Limits::digits - exponent);
}

struct MathCase {
  const char* name;
  math::Function function;
  double allowed_ulp;
};

/// Other devices use their makers' functions. These are CUDA's bounds, which count from the rounded result.
double allowed_ulp(const MathCase& test, double x) {
  if (device().provider() == "cpu" || test.allowed_ulp < 4) return test.allowed_ulp;
  switch (test.function) {
    case math::Function::erfc:
      return 5.5;
    case math::Function::tgamma:
      return 10.5;
    case math::Function::lgamma:
      return x > -23.0001 && x < -2.26 ? 1e6 : 6.5;
    default:
      return 4.5;
  }
}

template <class T>
void expect_accurate(const MathCase& test) {
  static const Operands<T> operands = make_operands<T>();
  const auto& [x, y] = operands;
  vector<T> out(x.size());
  run(compiled("math.hpp", std::string("math::apply<") + type_name<T> + ">", kw::MathMode::precise),
      {.items = x.size()}, test.function, x, y, out);
  const bool either_zero_will_do =
      test.function == math::Function::fmin || test.function == math::Function::fmax;
  int failures = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (either_zero_will_do && x[i] == 0 && y[i] == 0 && out[i] == 0) continue;
    const auto exact = math::evaluate<long double>(test.function, x[i], y[i]);
    const long double error = error_in_ulp(out[i], exact);
    // PoCL's tgamma underflows to a zero without a sign.
    if (test.function == math::Function::tgamma && exact == 0 && out[i] == 0 && device().provider() != "cpu")
      continue;
    if (error > allowed_ulp(test, x[i]) && ++failures <= 4) {
      ADD_FAILURE() << test.name << " of x = " << x[i] << ", y = " << y[i] << " is " << out[i] << ", not "
                    << exact << ": " << static_cast<double>(error) << " ULP";
    }
  }
  EXPECT_EQ(failures, 0) << "of " << x.size();
}

class Accuracy : public testing::TestWithParam<MathCase> {};

TEST_P(Accuracy, InFloat) { expect_accurate<float>(GetParam()); }
TEST_P(Accuracy, InDouble) { expect_accurate<double>(GetParam()); }

#define CASE(name, ulp, ...) MathCase{#name, math::Function::name, ulp},
INSTANTIATE_TEST_SUITE_P(Math, Accuracy, testing::ValuesIn(vector{MATH_FUNCTIONS(CASE)}),
                         [](const auto& info) { return info.param.name; });

template <class T>
void expect_exact() {
  const auto [x, y] = make_operands<T>();
  vector<T> actual(2 * x.size());
  vector<T> expected = actual;
  kw::run_on_host<math::exact<T>>(x.size(), x, y, expected);
  run(compiled("math.hpp", std::string("math::exact<") + type_name<T> + ">", kw::MathMode::precise),
      {.items = x.size()}, x, y, actual);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(error_in_ulp(actual[i], expected[i]), 0)
        << (i % 2 == 0 ? "nextafter" : "fma") << " of " << x[i / 2] << " and " << y[i / 2] << " is "
        << actual[i];
  }
}

TEST(Math, NextafterAndFmaAreExact) {
  expect_exact<float>();
  expect_exact<double>();
}

TEST(Math, ConstantAndUniformOperands) {
  const vector<float> in = {0, -0.0F, 1, -1, 0.3F, -2.5F, 7, 1e-3F, 80, -INFINITY, NAN};
  vector<double> actual(10 * in.size());
  vector<double> expected = actual;
  kw::run_on_host<math::special_operands>(in.size(), in, 1.7F, expected);
  run(compiled("math.hpp", "math::special_operands", kw::MathMode::precise), {.items = in.size()}, in, 1.7F,
      actual);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_LE(error_in_ulp(static_cast<float>(actual[i]), expected[i]), 8)
        << "expression " << i % 10 << " of " << in[i / 10] << " is " << actual[i] << ", not " << expected[i];
  }
}

vector<float> run_in_mode(const std::string& name, kw::MathMode math, const vector<float>& in,
                          std::size_t outputs) {
  vector<float> out(in.size() * outputs);
  run(compiled("modes.hpp", "modes::" + name, math), {.items = in.size()}, in, out);
  return out;
}

TEST(MathModes, OnlyStrictForbidsContraction) {
  const vector<float> in(40, 4097);
  EXPECT_EQ(run_in_mode("multiply_add", kw::MathMode::strict, in, 2), vector<float>(80, 0));
  for (const kw::MathMode math : {kw::MathMode::precise, kw::MathMode::fast}) {
    for (const float result : run_in_mode("multiply_add", math, in, 2))
      EXPECT_TRUE(result == 0 || result == 1) << result;
  }
}

TEST(MathModes, OnlyFastRewritesExpressions) {
  const vector<float> in = make_operands<float>().x;
  vector<float> expected(6 * in.size());
  kw::run_on_host<modes::tempting_rewrites>(in.size(), in, expected);
  for (const kw::MathMode math : {kw::MathMode::strict, kw::MathMode::precise}) {
    const vector<float> actual = run_in_mode("tempting_rewrites", math, in, 6);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(error_in_ulp(actual[i], expected[i]), 0) << "expression " << i % 6 << " of " << in[i / 6];
    }
  }
}

TEST(MathModes, FastStaysClose) {
  vector<float> in;
  for (const int step : random_integers(1000, 0, 50'000)) in.push_back(step / 1000.0F);
  vector<float> expected(in.size());
  kw::run_on_host<modes::smooth_formula>(in.size(), in, expected);
  const vector<float> actual = run_in_mode("smooth_formula", kw::MathMode::fast, in, 1);
  for (std::size_t i = 0; i < in.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], 1e-4 * expected[i]) << in[i];
}

TEST(MathModes, AFastBuildDoesNotStandInForAPreciseOne) {
  compiled("modes.hpp", "modes::count_nans", kw::MathMode::fast);
  vector<int> count(1);
  run(compiled("modes.hpp", "modes::count_nans", kw::MathMode::precise), {.items = 3},
      vector<float>{1, NAN, INFINITY}, count);
  EXPECT_EQ(count[0], 1);
}

}  // namespace
}  // namespace conformance
