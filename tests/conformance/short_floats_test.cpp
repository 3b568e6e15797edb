#include "kernels/short_floats.hpp"

#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using std::vector;

constexpr unsigned all_patterns = 65536;

/// A format of 16 bits, by its definition.
class Format {
 public:
  explicit Format(int fraction_bits) : infinity_(0x8000 - (1U << fraction_bits)) {
    const int bias = (1 << (14 - fraction_bits)) - 1;
    for (unsigned bits = 0; bits <= infinity_; ++bits) {
      const int exponent = static_cast<int>(bits >> fraction_bits);
      const double fraction = std::ldexp(bits % (1U << fraction_bits), -fraction_bits);
      magnitudes_.push_back(std::ldexp(fraction + (exponent != 0 ? 1 : 0), std::max(exponent, 1) - bias));
    }
  }

  [[nodiscard]] double value(unsigned bits) const {
    const unsigned rest = bits & 0x7fff;
    const double special = rest == infinity_ ? INFINITY : NAN;
    return std::copysign(rest < infinity_ ? magnitudes_[rest] : special, bits < 0x8000 ? 1 : -1);
  }

  /// Halfway to the next value away from zero.
  [[nodiscard]] double tie(unsigned bits) const {
    const unsigned rest = bits & 0x7fff;
    if (rest >= infinity_) return value(bits);
    return std::copysign((magnitudes_[rest] + magnitudes_[rest + 1]) / 2, value(bits));
  }

  [[nodiscard]] bool is_nearest(unsigned bits, long double number) const {
    if (std::isnan(number) || std::isnan(value(bits))) return std::isnan(number) && std::isnan(value(bits));
    const unsigned rest = bits & 0x7fff;
    const long double low = rest == 0 ? 0 : tie(rest - 1);
    const long double size = std::abs(number);
    const bool is_inside = rest % 2 == 0 ? low <= size && size <= tie(rest) : low < size && size < tie(rest);
    return is_inside && std::signbit(number) == (bits >= 0x8000);
  }

 private:
  unsigned infinity_;
  vector<double> magnitudes_;
};

/// It stays on its side of every tie, even where long double has only a double's digits.
double rounded_to_odd(std::uint64_t natural) {
  constexpr std::uint64_t dropped = 0x7ff;
  return static_cast<double>(natural >> 53 == 0 ? natural
                                                : (natural | ((natural & dropped) + dropped)) & ~dropped);
}

template <class T>
class ShortFloats : public testing::Test {
 protected:
  static constexpr bool is_half = std::is_same_v<T, kw::half>;
  const Format format{is_half ? 10 : 7};

  static kw::Kernel kernel(const std::string& name) {
    return compiled("short_floats.hpp",
                    "short_floats::" + name + (is_half ? "<kw::half>" : "<kw::bfloat16>"));
  }

  /// Each tie, or its neighbour on one side. Rounding twice would put those on the tie.
  [[nodiscard]] vector<short_floats::Conversions<T>> near_ties(int side) const {
    vector<short_floats::Conversions<T>> all(all_patterns);
    for (unsigned bits = 0; bits < all_patterns; ++bits) {
      const double tie = format.tie(bits);
      const auto moved = [&]<class Real>(Real real) {
        return side == 0 ? real : std::nextafter(real, side * INFINITY);
      };
      all[bits] = {
          moved(static_cast<float>(tie)), moved(tie),
          std::abs(tie) < 0x1p31 ? static_cast<int>(tie) + side : std::numeric_limits<int>::min() + 1 + side,
          (std::abs(tie) < 0x1p64 ? static_cast<std::uint64_t>(std::abs(tie)) : 0) + side};
    }
    all[0].wide = side * 1e300;
    all[1].wide = side * 1e-300;
    // A NaN whose payload lies wholly in the bits that are dropped.
    all[0].single = std::bit_cast<float>(0x7f80'0001);
    all[1].single = std::bit_cast<float>(0xffff'ffff);
    return all;
  }
};

using BothFormats = testing::Types<kw::half, kw::bfloat16>;
TYPED_TEST_SUITE(ShortFloats, BothFormats);

TYPED_TEST(ShortFloats, EveryValueWidensAndEveryTieRounds) {
  for (const int side : {-1, 0, 1}) {
    const auto given = this->near_ties(side);
    auto on_device = given;
    auto on_host = given;
    run(this->kernel("convert"), {.items = all_patterns}, on_device);
    kw::run_on_host<short_floats::convert<TypeParam>>(all_patterns, on_host);
    for (const auto* results : {&on_device, &on_host}) {
      SCOPED_TRACE(results == &on_host ? "on the host" : "on the device");
      for (unsigned bits = 0; bits < all_patterns; ++bits) {
        const auto& [single, wide, integer, natural, unused] = given[bits];
        const auto& result = (*results)[bits];
        const long double numbers[] = {single, wide, static_cast<long double>(integer),
                                       rounded_to_odd(natural)};
        for (const int i : {0, 2, 3}) {
          if (this->format.is_nearest(result.narrowed[i].bits(), numbers[i])) continue;
          FAIL() << "number " << i << ", " << std::hexfloat << numbers[i] << ", gave " << result.narrowed[i];
        }
        const double value = this->format.value(bits);
        const bool is_same = result.single == value && std::signbit(result.single) == std::signbit(value);
        if (std::isnan(value) ? !std::isnan(result.single) : !is_same)
          FAIL() << bits << " gave " << result.single;
      }
    }
  }
}

TYPED_TEST(ShortFloats, EveryTieInDoubleRounds) {
  needing(Need::doubles, [&] {
    for (const int side : {-1, 0, 1}) {
      auto on_device = this->near_ties(side);
      auto on_host = on_device;
      run(this->kernel("convert_double"), {.items = all_patterns}, on_device);
      kw::run_on_host<short_floats::convert_double<TypeParam>>(all_patterns, on_host);
      for (const auto* results : {&on_device, &on_host}) {
        for (const auto& result : *results) {
          if (this->format.is_nearest(result.narrowed[1].bits(), result.wide)) continue;
          FAIL() << std::hexfloat << result.wide << " gave " << result.narrowed[1]
                 << (results == &on_host ? " on the host" : " on the device");
        }
      }
    }
  });
}

TYPED_TEST(ShortFloats, ArithmeticOnEveryValueIsCorrectlyRounded) {
  std::mt19937 random(16);
  vector<TypeParam> right(all_patterns);
  // Half of them lie near the other operand, where sums cancel and round.
  for (unsigned bits = 0; bits < all_patterns; ++bits)
    right[bits] = TypeParam::from_bits(bits ^ (random() & (random() % 2 == 0 ? 0xffff : 0x81ff)));
  vector<TypeParam> out(5 * all_patterns);
  vector<std::uint8_t> order(all_patterns);
  run(this->kernel("calculate"), {.items = all_patterns}, right, out, order);
  for (unsigned bits = 0; bits < all_patterns; ++bits) {
    const double a = this->format.value(bits);
    const double b = this->format.value(right[bits].bits());
    const double exact[] = {a + b, a - b, a * b, a / b, std::sqrt(-a)};
    for (unsigned i = 0; i < 5; ++i) {
      if (this->format.is_nearest(out[5 * bits + i].bits(), exact[i])) continue;
      FAIL() << a << ' ' << "+-*/r"[i] << ' ' << b << " gave " << out[5 * bits + i];
    }
    if (order[bits] != (a < b) + 2 * (a == b) + 4 * (a >= b) + 8 * std::isnan(a))
      FAIL() << a << " against " << b;
  }
}

TEST(ShortFloatUse, InParametersStructsTablesAndSharedMemory) {
  EXPECT_AS_ON_HOST(short_floats, as_users_write, {.items = 70, .group = 32}, kw::half(0.3),
                    kw::bfloat16(-1.7), short_floats::Weights{'w', 40, {2.5, -7}},
                    random_values<kw::half>(70), vector<kw::bfloat16>(70));
}

TEST(ShortFloatUse, ALaunchChecksTheirTypesAndRanges) {
  const auto error_of = [](const kw::Argument& scale, const kw::Argument& x) -> std::string {
    try {
      const vector<kw::Argument> arguments{scale, 1, short_floats::Weights{}, x, kw::Buffer<kw::bfloat16>(4)};
      device()
          .launch(compiled("short_floats.hpp", "short_floats::as_users_write"), {.items = 4, .group = 32},
                  arguments)
          .wait();
      return "";
    } catch (const kw::Error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(error_of(0.1, kw::Buffer<kw::half>(4)), "");
  EXPECT_TRUE(error_of(70000, kw::Buffer<kw::half>(4)).ends_with("is 70000, which does not fit kw::half"));
  EXPECT_TRUE(error_of(1, kw::Buffer<kw::bfloat16>(4)).ends_with("a buffer of 2-byte kw::bfloat16s"));
}

TEST(Printf, TakesShortFloatsAndAnyStringAndOutlastsAFailedAssertion) {
  vector<char> text(300, 'a');
  text.back() = 'z';
  std::string printed;
  const kw::Kernel kernel = compiled("short_floats.hpp", "short_floats::print_and_fail");
  device().redirect_printf([&](std::string_view part) { printed += part; });
  EXPECT_THROW(run(kernel, {.items = 1}, vector<kw::half>{2.5}, -0.375, text), kw::KernelError);
  device().redirect_printf({});
  EXPECT_EQ(printed, "large 2.5\n-0.375 aaz|    a|" + std::string(256, 'a') + "...\n0\n100%\n!");
}

}  // namespace
}  // namespace conformance
