// The log and cancelling, with buffers over the caller's memory.
#include <array>

#include "faulty_bridge.hpp"
#include "runtime/borrowing.hpp"

namespace {

using kw::detail::embedded_kernel;

kw::UntypedBuffer lent(Words& words) {
  return kw::detail::borrow({.memory = reinterpret_cast<std::uintptr_t>(words.data())},
                            std::span(words).size_bytes(), alignof(std::uint32_t));
}

class Borrowing : public FaultyBridge, public ::testing::WithParamInterface<bool> {
 protected:
  static kw::BridgeOptions options() {
    kw::BridgeOptions options = chain_of({"cpu"});
    options.provider_options["cpu"].isolate = GetParam();
    return options;
  }

  kw::Bridge bridge{options()};
};

INSTANTIATE_TEST_SUITE_P(, Borrowing, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "isolated" : "in_process"; });

TEST_P(Borrowing, GivingBackRecoversALaunchThatNobodyWaitedFor) {
  for (const char* plan : {"cpu:partial:2", "cpu:lost:2"}) {
    SCOPED_TRACE(plan);
    kw::inject_faults(plan);
    Words words = counting(1000);
    std::array y{lent(words)};
    for (const std::uint32_t salt : {5U, 6U}) bridge.launch(embedded_kernel<steps::stir>(), 1000, salt, y[0]);
    EXPECT_FALSE(kw::detail::give_back(y[0], y).error);
    EXPECT_EQ(words, stirred(stirred(counting(1000), 5), 6));
    EXPECT_EQ(kw::injected_fault_count(), 1);
  }
}

TEST_P(Borrowing, AReplayNeedsNoInputThatWasGivenBack) {
  Words words = counting(1000);
  kw::Buffer y{Words(1000)};
  const kw::UntypedBuffer x = lent(words);
  bridge.launch(embedded_kernel<steps::mix>(), 1000, x, y);
  EXPECT_FALSE(kw::detail::give_back(x, {}).is_haunted);
  std::ranges::fill(words, 0U);
  Words().swap(words);

  kw::inject_faults("cpu:partial:1");
  bridge.launch<steps::stir>(1000, 5, y);
  Words expected = counting(1000);
  for (std::uint32_t& word : expected) ++word;
  EXPECT_EQ(y.read(), stirred(expected, 5));
  EXPECT_EQ(kw::injected_fault_count(), 1);
}

TEST(Cancelling, ALaunchIsNotTriedAgain) {
  const kw::Bridge bridge(chain_of({"cpu"}));
  Words words(1);
  std::array y{lent(words)};
  const kw::Event endless = bridge.launch(embedded_kernel<steps::wait_for_ever>(), 1, y[0]);
  EXPECT_TRUE(endless.cancel());
  EXPECT_THROW(endless.wait(), kw::CancelledError);
  EXPECT_LE(endless.report().attempts, 1U);
  EXPECT_FALSE(kw::detail::give_back(y[0], y).is_haunted);

  kw::Buffer later{counting(3)};
  bridge.launch<steps::stir>(3, 9, later);
  EXPECT_EQ(later.read(), stirred(counting(3), 9));
}

}  // namespace
