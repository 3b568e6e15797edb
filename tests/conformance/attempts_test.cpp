// Checks that fail only a call. The host compiler makes no checks, so these tests state their own results.
#include <cstdint>
#include <string>
#include <vector>

#include "harness.hpp"
#include "kernels/attempts.hpp"
#include "runtime/reflection.hpp"

namespace conformance {
namespace {

using attempts::Caught;
using attempts::Risk;

struct Outcome {
  int result = 0;
  /// Empty for a success.
  std::string message{};
  std::string source{};
};

const std::vector<int> attempt_table{5, 6, 7};

Outcome outcome_of(Risk risk, std::int64_t operand) {
  const auto within = [&](int count) { return operand >= 0 && operand < count; };
  const int small = static_cast<int>(operand);
  const auto past_part = [](std::int64_t index, int count) {
    return "read index " + std::to_string(index) + " of an array or span within state, but that has " +
           std::to_string(count) + " elements";
  };
  switch (risk) {
    case Risk::member:
      return within(4) ? Outcome{11 + small} : Outcome{0, past_part(operand, 4), "++state.history[operand]"};
    case Risk::buffer:
      if (within(3)) return {5 + small};
      return {0, "read table[" + std::to_string(operand) + "], but table has 3 elements", "table[operand]"};
    case Risk::view:
      // Past the whole state, the check of the object comes first.
      if (within(2)) return {20 + small};
      return {0, within(4) ? past_part(operand, 2) : "read ", ".first(2)[operand]"};
    case Risk::division:
      return small != 0 ? Outcome{60 / small} : Outcome{0, "made an integer division by zero", "60 / "};
    case Risk::assertion:
      return operand != 3 ? Outcome{1} : Outcome{0, "failed the assertion 'operand != 3'", "assert("};
    case Risk::at:
      return within(4) ? Outcome{10 + small} : Outcome{0, "called at() with an index out of range", ".at("};
    default:
      if (within(4)) return {(small + 1) * (40 + small) / 2};
      return {0, past_part(4, 4), "state.neighbours[place]"};
  }
}

void expect_outcome(const kw::Kernel& kernel, const Outcome& expected, int trace, const Caught& caught) {
  const bool fails = !expected.message.empty();
  ASSERT_EQ(caught.site != 0, fails);
  EXPECT_EQ(trace, 100 + (fails ? 1 : expected.result));
  if (!fails) return;
  const kw::KernelError error = kw::describe_caught(kernel, caught);
  const std::string text = error.what();
  for (const std::string& part : {"attempts.hpp:" + std::to_string(error.location().line) + ":",
                                  "error: the handler " + expected.message, expected.source}) {
    EXPECT_NE(text.find(part), std::string::npos) << "no \"" << part << "\" in\n" << text;
  }
}

TEST(Attempts, EachKindOfCheckEndsOnlyItsCall) {
  constexpr std::size_t count = 500;
  const std::vector<int> picks = random_integers(count, 0, 9999);
  const std::vector<std::int64_t> choices{0, 1, 2, 3, 4, 7, -1, 8, 1 << 30, std::int64_t{1} << 62};
  std::vector<Risk> risks;
  std::vector<std::int64_t> operands;
  for (const int pick : picks) {
    risks.push_back(static_cast<Risk>(pick / 10 % static_cast<int>(Risk::count)));
    operands.push_back(choices[pick % 10]);
  }
  std::vector<int> trace(count);
  std::vector<Caught> caught(count);
  const kw::Kernel kernel = compiled("attempts.hpp", "attempts::one_risk");
  run(kernel, {.items = count}, risks, operands, attempt_table, trace, caught);
  for (std::size_t i = 0; i < count; ++i) {
    SCOPED_TRACE("risk " + std::to_string(static_cast<int>(risks[i])) + " with " +
                 std::to_string(operands[i]));
    expect_outcome(kernel, outcome_of(risks[i], operands[i]), trace[i], caught[i]);
  }
  EXPECT_THROW(kw::describe_caught(kernel, {.site = 1'000'000}), kw::Error);
}

TEST(Attempts, ALoopGoesOnAfterAFailure) {
  const std::vector<int> table = random_integers(70);
  std::vector<int> sums(100);
  run(compiled("attempts.hpp", "attempts::in_a_loop"), {.items = sums.size()}, table, sums);
  for (std::size_t item = 0; item < sums.size(); ++item) {
    int expected = 0;
    for (std::size_t i = item; i < item + 5; ++i) expected += i < table.size() ? table[i] : 1000;
    EXPECT_EQ(sums[item], expected) << item;
  }
}

TEST(Attempts, TheInnermostCatches) {
  std::vector<int> outcomes(5);
  run(compiled("attempts.hpp", "attempts::nested"), {.items = outcomes.size()}, attempt_table, outcomes);
  EXPECT_EQ(outcomes, (std::vector{5, 7, -7, 1000, 1000}));
}

TEST(Attempts, ACaughtCheckDoesNotCoverALaterAccess) {
  std::vector<int> out(4);
  EXPECT_THROW(
      run(compiled("attempts.hpp", "attempts::again_outside"), {.items = out.size()}, attempt_table, out),
      kw::KernelError);
}

}  // namespace
}  // namespace conformance
