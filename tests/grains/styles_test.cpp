// Overloaded handlers, and keys and columns of other types than the grain's own.
#include <deque>
#include <sstream>
#include <string>
#include <unordered_set>
#include <vector>

#include "bank_silo.hpp"
#include "styles.hpp"

namespace silo_tests::styles {
namespace {

using grain_tests::Interval;
using grain_tests::Mixer;
using Styles = SiloTest;

TEST_F(Styles, EachMessageReachesTheHandlerOfItsOwnType) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Mixer> mixers(silo);
  mixers.tell("a", 2);
  mixers.tell("a", 0.5);
  EXPECT_FALSE(mixers.ask("a", true).get());
  EXPECT_EQ(mixers.ask("a", Interval(10, 50)).get(), std::pair(42, 0.5));
}

TEST_F(Styles, AColumnIsAnyRangeOrABuffer) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Grains<Mixer> mixers(silo);
  const std::vector<std::string> names{"abcde", "b", "abcde"};
  mixers.tell_each(names, std::deque{1, 2, 4});
  mixers.tell_each(names, kw::Buffer<double>(3, 0.25));
  EXPECT_THROWS(Error, mixers.tell_each(std::vector<std::string>{"abcde", "abcdef"}, std::vector{8, 8}),
                "holds 5");
  EXPECT_EQ(mixers.ask("abcde", Interval(0, 0)).get(), std::pair(5, 0.5));

  const kw::Grains<Counter> counters(silo);
  counters.tell_each(std::vector{7, 7}, std::vector{Add{1}, Add{2}});
  EXPECT_EQ(total_of(counters, 7), (Total{2, 33}));
}

TEST_F(Styles, AStringKeyPrintsAndHashes) {
  std::ostringstream text;
  text << Mixer::Key("abcde");
  EXPECT_EQ(text.str(), "abcde");
  EXPECT_EQ((std::unordered_set<Mixer::Key>{"a", "b", std::string("a")}).size(), 2U);
}

}  // namespace
}  // namespace silo_tests::styles
