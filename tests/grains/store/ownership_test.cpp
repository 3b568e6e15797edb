// How the owners of any durable store follow each other.
#include <future>
#include <random>

#include "child.hpp"
#include "support.hpp"

namespace stored {
namespace {

using namespace std::chrono_literals;

class Owners : public EachStoreTest {
 protected:
  Schema tally = schema_with<Tally>();
  Schema longer = schema_with<Longer>();
};

INSTANTIATE_TEST_SUITE_P(, Owners, ::testing::ValuesIn(durable_stores()),
                         ::testing::PrintToStringParamName());

TEST_P(Owners, ATakeOverShutsOutTheOldOwnerAndOthersWaitForTheNew) {
  auto first = open();
  const TypeNumber type = first->attach(tally, {}).type;
  first->commit(tallies(type, 5, 1));
  EXPECT_REFUSAL(OwnershipError, open(), " owns the store ");
  EXPECT_REFUSAL(OwnershipError, open(kw::WhenOwned::wait, 20ms), "0.02 s");
  first->commit(tallies(type, 5, 2));

  auto second = open(kw::WhenOwned::take_over);
  EXPECT_REFUSAL(OwnershipError, first->commit(tallies(type, 5, 9)), "has taken over");
  EXPECT_THROW(census_of(*first, type), kw::OwnershipError);
  EXPECT_THROW(first->load(type, Words{1}, [](auto...) {}), kw::OwnershipError);
  EXPECT_THROW(first->attach(longer, {}), kw::OwnershipError);
  EXPECT_EQ(census_of(*second, second->attach(tally, {}).type), (Census{{2, 5}}));

  auto third = std::async(std::launch::async,
                          [&] { return open(kw::WhenOwned::wait, std::chrono::nanoseconds::max()); });
  EXPECT_EQ(third.wait_for(30ms), std::future_status::timeout);
  second->commit(tallies(type, 5, 3));
  second.reset();
  const auto owner = third.get();
  EXPECT_EQ(owner->clock().bits, 3);
  first.reset();
  EXPECT_THROW(std::ignore = open(), kw::OwnershipError);
}

TEST_P(Owners, SilosThatRaceToANewFileTakeTurns) {
  const auto add_fifty = [&] {
    const auto store = open(kw::WhenOwned::wait);
    const TypeNumber type = store->attach(tally, {}).type;
    store->commit(tallies(type, 1, store->last_number_of("source") + 50));
  };
  for (int race = 0; race < 6; ++race) {
    file = folder.path() / std::to_string(race);
    Child one([&](auto&) { add_fifty(); });
    Child other([&](auto&) { add_fifty(); });
    in_threads(2, [&](unsigned) { add_fifty(); });
    EXPECT_FALSE(one.next_report() || other.next_report());
    EXPECT_EQ(open()->last_number_of("source"), 200);
  }
}

TEST_P(Owners, AKilledOwnerLosesNoCommitAndLeavesNoPartOfOne) {
  constexpr std::uint32_t count = 1500;
  std::mt19937 random(3);
  std::uint32_t acknowledged = 0;
  for (unsigned life = 0; life < 24; ++life) {
    Child owner([&](auto& report) {
      const auto store = open(kw::WhenOwned::take_over);
      const TypeNumber type = store->attach(longer, {}).type;
      for (std::uint32_t value = store->last_number_of("source") + 1;; report(value++))
        store->commit(tallies<Longer>(type, count, value));
    });
    // The others are killed while they open the store, or make it.
    if (life % 3 == 2) acknowledged = owner.next_report().value();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (2000 * (life + 1))));
    owner.kill();
    while (const std::optional value = owner.next_report()) acknowledged = *value;
    const auto store = open(kw::WhenOwned::take_over);
    const std::uint32_t stored = store->last_number_of("source");
    ASSERT_TRUE(stored == acknowledged || stored == acknowledged + 1) << stored << " after " << acknowledged;
    const TypeContents contents = store->attach(longer, {});
    EXPECT_EQ(contents.grain_count, stored == 0 ? 0 : count);
    EXPECT_EQ(census_of(*store, contents.type), (stored == 0 ? Census() : Census{{stored, count}}));
    acknowledged = stored;
  }
}

}  // namespace
}  // namespace stored
