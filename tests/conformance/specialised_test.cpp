#include "kernels/specialised.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "harness.hpp"

namespace conformance {
namespace {

using std::vector;

/// Atomic sums of floats may be regrouped only outside the strict mode.
kw::Kernel specialised_kernel(const std::string& name) {
  return compiled("specialised.hpp", "specialised::" + name, kw::MathMode::precise);
}

template <class... Given>
void expect_sole_fault(const kw::Kernel& kernel, const kw::Extent& items, std::array<std::size_t, 3> item,
                       const std::string& message, Given... given) {
  try {
    run(kernel, {.items = items}, given...);
    ADD_FAILURE() << "item " << item[0] << ", " << item[1] << " should have failed: " << message;
  } catch (const kw::KernelError& error) {
    EXPECT_EQ(error.item(), item) << error.what();
    EXPECT_NE(std::string(error.what()).find(message), std::string::npos) << error.what();
  }
}

std::string bad_read(std::int64_t index) { return "read in[" + std::to_string(index) + "]"; }

TEST(Specialised, ABadIndexAtEachEdgeOfAVectorOrOfAStackOfRows) {
  constexpr std::size_t width = 133;
  constexpr std::size_t height = 33;
  constexpr std::size_t count = width * height;
  const kw::Kernel kernel = specialised_kernel("transpose");
  const vector<int> places = random_integers(count, 0, count - 2);
  const vector<int> in = random_integers(count);
  const vector<int> out(count);
  expect_as_on_host<specialised::transpose>(kernel, {.items = {width, height}}, places, in, out, 16UL,
                                            height);
  for (const auto& [x, y] : vector<std::pair<std::size_t, std::size_t>>{
           {0, 0}, {15, 3}, {16, 4}, {47, 1}, {63, 6}, {64, 31}, {127, 7}, {128, 2}, {132, 32}}) {
    const auto own = static_cast<std::int64_t>(y * width + x);
    expect_sole_fault(kernel, {width, height}, {x, y}, bad_read(own + std::ssize(in)), places, in, out, x, y);
    vector<int> flawed = places;
    flawed[own] = -1;
    expect_sole_fault(kernel, {width, height}, {x, y}, bad_read(-1), flawed, in, out, width, height);
  }
  // Here the last item ends a whole vector and a whole stack.
  expect_sole_fault(kernel, {128, 32}, {127, 31}, "wrote out[4095]", places, in, vector<int>(4095), width,
                    height);
}

TEST(Specialised, IndicesThatWrapIn32Bits) {
  constexpr std::uint32_t items = 2048;
  constexpr std::uint32_t half = 1U << 31U;
  constexpr std::uint32_t top = 2 * items - 2;
  const kw::Kernel kernel = specialised_kernel("wrap");
  const vector<int> in = random_integers(top + 1);
  const vector<int> out(items);
  for (const bool is_signed : {false, true}) {
    for (const auto& [start, stride] : {std::pair{0U, 1U}, {0U, half + 1}, {top, ~0U}, {top, half - 1}})
      expect_as_on_host<specialised::wrap>(kernel, {.items = items}, in, out, start, stride, is_signed);
    const std::string before_start = bad_read(is_signed ? -1 : std::int64_t{~0U});
    expect_sole_fault(kernel, items, {0}, before_start, in, out, ~0U, 1U, is_signed);
    expect_sole_fault(kernel, items, {items - 1}, before_start, in, out, top - 1, ~0U, is_signed);
    expect_sole_fault(kernel, items, {items - 1}, bad_read(top + 1), in, out, 1U, 1U, is_signed);
  }
}

TEST(Specialised, AnUnsignedDifferenceWrapsInActiveLanesOrOnlyInInactiveOnes) {
  constexpr std::uint32_t items = 100;
  const kw::Kernel kernel = specialised_kernel("look_back");
  const vector<int> in = random_integers(items);
  const vector<int> out(items);
  for (const std::uint32_t distance : {2U, 7U, 15U, 16U, 17U, 35U}) {
    for (const std::uint32_t first : {distance, distance + 1})
      expect_as_on_host<specialised::look_back>(kernel, {.items = items}, in, out, first, distance);
    expect_sole_fault(kernel, items, {distance - 1}, bad_read(~0U), in, out, distance - 1, distance);
  }
}

TEST(Specialised, LoopsThatAreEmptyOrTooFarOutToProve) {
  constexpr int items = 512;
  constexpr int lowest = std::numeric_limits<int>::min();
  constexpr int highest = std::numeric_limits<int>::max() - items - 2;
  const kw::Kernel kernel = specialised_kernel("windows");
  const vector<int> in = random_integers(items + 6);
  const vector<int> out(items);
  const auto expect_sums = [&](int first, int last, int step, unsigned depth) {
    SCOPED_TRACE("from " + std::to_string(first) + " to " + std::to_string(last));
    expect_as_on_host<specialised::windows>(kernel, {.items = items}, in, out, first, last, step, depth);
  };
  for (const int first : {0, -3, (1 << 29) - 100, (1 << 30) - 100, lowest, highest - 9}) {
    expect_sums(first, first + 9, 3, 7);
    expect_sole_fault(kernel, items, {items - 1}, bad_read(items + 6), in, out, first, first + 8, 1, 0U);
  }
  expect_sums(highest, lowest, 1, 0);
  expect_sums(5, 5, 0, 0);
  expect_sums(5, -5, -1, 1);
  expect_sums(0, 1 << 30, 1 << 30, 0);
  expect_sole_fault(kernel, items, {items - 1}, bad_read(items + 6), in, out, 0, 0, 1, 8U);
}

TEST(Specialised, ASubspanWhoseCountMayBeDynamicExtent) {
  constexpr std::size_t items = 128;
  const kw::Kernel kernel = specialised_kernel("subspans");
  const vector<int> in = random_integers(items + 4);
  const vector<int> out(items);
  for (const std::size_t count : {std::size_t{5}, std::dynamic_extent})
    expect_as_on_host<specialised::subspans>(kernel, {.items = items}, in, out, count, 4UL);
  expect_sole_fault(kernel, items, {items - 1}, "in", in, out, std::dynamic_extent, 5UL);
  expect_sole_fault(kernel, items, {items - 1}, bad_read(items + 4), in, out, 6UL, 0UL);
}

TEST(Specialised, NeighbouringAccessesKeepTheirOrderInOverlappingViews) {
  constexpr std::size_t items = 1024;
  constexpr std::size_t length = items * specialised::record_size;
  for (const std::size_t shift : {0, 1, 2}) {
    SCOPED_TRACE("shifted by " + std::to_string(shift));
    vector<int> expected = random_integers(length + shift);
    kw::Buffer whole{expected};
    kw::Buffer part = whole.view(shift, length);
    kw::run_on_host<specialised::alternate>(items, expected, std::span(expected).subspan(shift));
    device().launch(specialised_kernel("alternate"), items, whole, part);
    expect_same(whole.read(), expected, 1);
  }
}

TEST(Specialised, AnItemSeesItsAtomicUpdateThroughAnOverlappingView) {
  constexpr int items = 1024;
  for (const std::size_t shift : {0, 2}) {
    kw::Buffer counts{vector<int>(3)};
    kw::Buffer part = counts.view(shift, 3 - shift);
    kw::Buffer seen{vector<int>(items)};
    device().launch(specialised_kernel("add_then_look"), items, counts, part, 2 - shift, seen);
    EXPECT_EQ(counts.read(), (vector<int>{0, 0, items}));
    expect_same(seen.read(), vector<int>(items, 1), 4);
  }
}

TEST(Specialised, FloatAtomicsOnZerosInfinitiesAndNaN) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array values{-0.0F,    0.0F,      1.0F,
                              infinity, -infinity, std::numeric_limits<float>::quiet_NaN()};
  vector<float> targets;
  vector<float> operands;
  for (const float target : values) {
    targets.insert(targets.end(), values.size(), target);
    operands.insert(operands.end(), values.begin(), values.end());
  }
  // With 20 items, the later bins get no update.
  for (const std::size_t items : {20, 2000}) {
    std::array found{targets, targets, targets};
    std::array expected = found;
    kw::run_on_host<specialised::accumulate>(items, operands, expected[0], expected[1], expected[2]);
    run(specialised_kernel("accumulate"), {.items = items}, operands, found[0], found[1], found[2]);
    for (std::size_t kind = 0; kind < found.size(); ++kind) {
      for (std::size_t bin = 0; bin < targets.size(); ++bin) {
        const float got = found.at(kind)[bin];
        const float wanted = expected.at(kind)[bin];
        EXPECT_TRUE(std::isnan(wanted) ? std::isnan(got)
                                       : got == wanted && std::signbit(got) == std::signbit(wanted))
            << "atomic " << kind << " of " << targets[bin] << " and " << operands[bin] << " gave " << got;
      }
    }
  }
}

TEST(Specialised, ASubgroupStaysTogetherAlongItsRows) {
  constexpr std::size_t items = 64;
  constexpr std::size_t length = items * specialised::record_size;
  expect_as_on_host<specialised::walk_together>(specialised_kernel("walk_together"),
                                                {.items = items, .group = items}, random_integers(length),
                                                vector<int>(length));
}

TEST(Specialised, LongLoopsTakeEachStepOnce) {
  if (!runs_cpu_code()) GTEST_SKIP() << "only the CPU's code cuts loops into strips";
  constexpr std::size_t items = 131;
  constexpr int most = std::numeric_limits<int>::max();
  const vector<int> in = random_integers(20'000);
  for (const auto& [first, count] : vector<std::pair<int, int>>{
           {0, 0}, {5, -9}, {0, 7}, {-6000, 15'001}, {most - 12'000, 12'000}, {-most - 1, 9000}}) {
    expect_as_on_host<specialised::count_far>(specialised_kernel("count_far"), {.items = items}, in,
                                              vector<int>(items), first, count);
  }
}

}  // namespace
}  // namespace conformance
