#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <sstream>

#include "harness.hpp"
#include "kernels/faults.hpp"

namespace conformance {
namespace {

using std::vector;
using Indices = vector<std::int64_t>;

constexpr std::size_t items = 100;
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

struct Expected {
  /// Part of the offending line.
  std::string source;
  std::string message;
  std::array<std::size_t, 3> item;
};

unsigned line_holding(const std::string& text) {
  std::istringstream file(source_of("faults.hpp"));
  unsigned number = 1;
  for (std::string line; std::getline(file, line) && line.find(text) == std::string::npos;) ++number;
  return number;
}

void expect_report(const kw::KernelError& error, const std::string& name, const Expected& expected) {
  const std::string text = error.what();
  const std::string line = std::to_string(line_holding(expected.source));
  for (const std::string& part :
       {"faults.hpp:" + line + ":", "error: kernel 'faults::" + name + "' ", expected.message,
        "(item " + std::to_string(expected.item[0]), line + " | ", expected.source}) {
    EXPECT_NE(text.find(part), std::string::npos) << "no \"" << part << "\" in\n" << text;
  }
  EXPECT_TRUE(error.location().file.ends_with("faults.hpp")) << error.location().file;
  EXPECT_EQ(std::to_string(error.location().line), line);
  EXPECT_EQ(error.item(), expected.item);
}

template <class... Given>
void expect_fault(const std::string& name, const Expected& expected, const kw::LaunchShape& shape,
                  Given... given) {
  try {
    run(compiled("faults.hpp", "faults::" + name), shape, given...);
    ADD_FAILURE() << name << " should have failed: " << expected.message;
  } catch (const kw::KernelError& error) {
    expect_report(error, name, expected);
  }
}

Indices all_but_one(std::int64_t usual, std::size_t item, std::int64_t odd) {
  Indices operands(items, usual);
  operands[item] = odd;
  return operands;
}

/// A kernel that indexes an object of 10 elements.
struct IndexCase {
  const char* kernel;
  const char* source;
  const char* verb;
  const char* object;
};

class BadIndex : public testing::TestWithParam<IndexCase> {
 protected:
  static constexpr kw::LaunchShape shape{.items = items, .shared_bytes = 10 * sizeof(int)};

  static void expect_refused(std::size_t item, std::int64_t index, const std::string& message) {
    expect_fault(GetParam().kernel, {GetParam().source, message, {item}}, shape, all_but_one(0, item, index),
                 vector<int>(10), vector<int>(items));
  }
};

TEST_P(BadIndex, IsReportedWithItsObjectAndItem) {
  const auto& [kernel, source, verb, object] = GetParam();
  for (const auto& [item, index] : {std::pair<int, std::int64_t>{37, 10},
                                    {64, -1},
                                    {99, (std::int64_t{1} << 32) + 1},
                                    {31, -(1 << 30)}}) {
    expect_refused(item, index,
                   std::string(verb) + " " + object + "[" + std::to_string(index) + "], but " + object +
                       " has 10 elements");
  }
}

TEST_P(BadIndex, IsCaughtWhenItsByteOffsetWouldWrap) {
  for (const std::int64_t index : {std::int64_t{1} << 62, lowest + 1})
    expect_refused(50, index, GetParam().object);
}

TEST_P(BadIndex, TheLastElementIsFine) {
  EXPECT_NO_THROW(run(compiled("faults.hpp", std::string("faults::") + GetParam().kernel), shape,
                      all_but_one(0, 40, 9), vector<int>(10), vector<int>(items)));
}

INSTANTIATE_TEST_SUITE_P(Checks, BadIndex,
                         testing::Values(IndexCase{"read_span", "= data[own(at)]", "read", "data"},
                                         IndexCase{"write_pointer", "*(data + own(at))", "wrote", "data"},
                                         IndexCase{"add_atomically", "kw::atomic_add(data", "wrote", "data"},
                                         IndexCase{"shared_array", "tile[own(at)]", "wrote", "tile"},
                                         IndexCase{"dynamic_array", "kw::dynamic_shared<int>()[", "read",
                                                   "dynamic_shared"},
                                         IndexCase{"local_array", "cells[own(at)]", "wrote", "cells"},
                                         IndexCase{"standard_array", "values[own(at)]", "read", "values"},
                                         IndexCase{"constant_array", "primes[own(at)]", "read", "primes"},
                                         IndexCase{"in_a_helper", "return from[index]", "read", "data"}),
                         [](const auto& info) { return info.param.kernel; });

TEST(Checks, ContiguousAccessOnePastTheEnd) {
  for (const std::size_t count : {4096, 37}) {
    const std::string size = std::to_string(count);
    expect_fault(
        "next_element",
        {"image[i + 1]", "read image[" + size + "], but image has " + size + " elements", {count - 1}},
        {.items = count}, vector<float>(count), vector<float>(count));
  }
  expect_fault("next_element", {"image[i + 1]", "read image[1], but image has 0 elements", {0}}, {.items = 1},
               vector<float>(), vector<float>(1));
}

TEST(Checks, ContiguousAccessOneBeforeTheStart) {
  expect_fault("previous_element", {"out[i - 1]", "wrote out[-1], but out has 100 elements", {0}},
               {.items = items}, vector<int>(items));
}

TEST(Checks, ALoopThatRunsOneTooFar) {
  expect_fault("loop_too_far", {"k <= last", "read data[50], but data has 50 elements", {0}}, {.items = 1},
               vector<int>(50), vector<int>(1), 50);
}

TEST(Checks, TheItemHasEachCoordinate) {
  expect_fault("in_two_dimensions",
               {"out[kw::global_id(1)", "wrote out[799], but out has 799 elements (item 39, 19)", {39, 19}},
               {.items = {40, 20}}, vector<int>(799));
}

TEST(Checks, AWideAccessThatStraddlesTheEnd) {
  expect_fault("straddle_the_end", {"reinterpret_cast<const Quad*>", "but data has 39 elements", {9}},
               {.items = 10}, vector<int>(39), vector<faults::Quad>(10));
}

TEST(Checks, NoneIsProvedAwayByMistake) {
  const kw::Kernel kernel = compiled("faults.hpp", "faults::near_miss");
  vector<int> in(items);
  std::iota(in.begin(), in.end(), 0);
  for (int which = 0; which < faults::near_misses; ++which) {
    EXPECT_THROW(run(kernel, {.items = items}, which, in, vector<int>(items)), kw::KernelError)
        << "case " << which;
  }
  EXPECT_NO_THROW(run(kernel, {.items = items}, faults::near_misses, in, vector<int>(items)));
}

TEST(Checks, NullPointer) {
  expect_fault("null_pointer", {"*target = 1", "wrote through a null", {45}}, {.items = items},
               all_but_one(0, 45, 1), vector<int>(1), vector<int>(items));
}

TEST(Checks, DivisionByZero) {
  const vector<int> out(items);
  expect_fault("divide", {"dividend / int", "by zero", {70}}, {.items = items}, all_but_one(3, 70, 0), 7,
               out);
  expect_fault("take_remainder", {"dividend % own", "by zero", {99}}, {.items = items}, all_but_one(3, 99, 0),
               7, out);
  expect_fault("divide_uniformly", {"100U / divisor", "by zero", {37}}, {.items = items}, 0U, out);
}

TEST(Checks, TheLowestIntegerDividedByMinusOne) {
  const vector<int> out(items);
  expect_fault("divide", {"dividend / int", "-1", {5}}, {.items = items}, all_but_one(3, 5, -1),
               std::numeric_limits<int>::min(), out);
  expect_fault("take_remainder", {"dividend % own", "-1", {5}}, {.items = items}, all_but_one(3, 5, -1),
               lowest, out);
}

TEST(Checks, AFailedAssertionIsQuoted) {
  expect_fault("assertion", {"assert(own(at)", "own(at) < 10 && \"too large\"", {66}}, {.items = items},
               all_but_one(3, 66, 10));
}

TEST(Checks, AReferenceKeepsItsArrayThroughAChoice) {
  expect_fault("chosen_member",
               {"both.first[own(at)]", "wrote index 4 of an array or span within both", {66}},
               {.items = items}, all_but_one(3, 66, 4), vector<int>(items));
}

TEST(Checks, AtFailsLikeABadIndex) {
  expect_fault("checked_accessor", {".at(own(at))", "called at() with an index out of range", {66}},
               {.items = items}, all_but_one(3, 66, 4), vector<int>(items));
}

TEST(Checks, InactiveLanesNeverFault) {
  Indices at;
  while (at.size() < items) at.insert(at.end(), {0, -1, 9, 10, lowest, std::int64_t{1} << 40, 3});
  EXPECT_AS_ON_HOST(faults, inactive_lanes, {.items = items}, at, random_integers(10), vector<int>(),
                    vector<int>(items));
}

}  // namespace
}  // namespace conformance
