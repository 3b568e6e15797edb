#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <numeric>

#include "base/shared_library.hpp"
#include "ring_support.hpp"

namespace ring_tests {
namespace {

class PortableRing : public ::testing::Test {
 protected:
  void TearDown() override {
    kw::inject_faults("");
    for (const kw::Device& each : kw::Bridge(on_test_device()).devices()) each.initialize();
  }

  const std::string provider = test_device().provider();
  const bool has_loops = !test_device().is_isolated() && (provider == "cpu" || provider == "cuda");
  const std::vector<Key> keys = keys_named("dial ", 5);
};

TEST_F(PortableRing, EqualsASequentialModelAndSaysHowItRuns) {
  const kw::Silo silo(kw::Bridge{on_test_device()});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, keys, {.capacity = 50, .residency = 1ms});
  Sender(dials, ring, keys, 1).run(3000);
  const kw::RingStatistics statistics = ring.statistics();
  EXPECT_EQ(statistics.is_resident, has_loops) << statistics.why_batches;
  EXPECT_EQ(has_loops ? statistics.looped : statistics.batched, 3000 + keys.size());
  EXPECT_TRUE(contains(has_loops ? statistics.device : statistics.why_batches, provider));
  silo.flush();
  EXPECT_EQ(dials.statistics().handled + dials.statistics().failed, 3000 + keys.size());
  EXPECT_GT(dials.statistics().failed, 0U);
  EXPECT_EQ(dials.statistics().queued, 0U);
}

TEST_F(PortableRing, KeepsEachSendersOrderAcrossBothWaysAndThroughEvictions) {
  const kw::Silo silo(kw::Bridge{on_test_device()}, {.max_queued = 40, .max_turns = 3});
  const kw::Grains<Dial> dials(silo, {.max_active = 20});
  const std::vector<Key> all = keys_named("dial ", 9);
  const kw::Ring ring(dials, all, {.capacity = 16, .idle_timeout = 50us});
  std::vector<std::future<void>> senders;
  senders.reserve(3);
  for (std::ptrdiff_t i = 0; i < 3; ++i) {
    senders.push_back(std::async(std::launch::async, [&, i] {
      Sender(dials, ring, {all.begin() + 3 * i, all.begin() + 3 * i + 3}, i).run(500, i == 0 ? 20 : 0);
    }));
  }
  for (const Key& other : keys_named("other ", 60)) EXPECT_EQ(dials.ask(other, Look{}).get(), Dial{});
  for (std::future<void>& sender : senders) sender.get();
  EXPECT_GT(dials.statistics().evictions, 0U);
}

TEST_F(PortableRing, HandlersSendEmitSetTimersAndFail) {
  std::vector<std::string> failures;
  const kw::Silo silo(kw::Bridge{on_test_device()}, {.on_failure = [&](const kw::GrainFailure& failure) {
                        failures.push_back(failure.key);
                      }});
  const kw::Grains<Dial> dials(silo);
  std::vector<std::uint32_t> events;
  dials.subscribe<Stir>([&](const Key& /*key*/, const Stir& stir) { events.push_back(stir.value); });
  const kw::Ring ring(dials, {"a", "b", "c"});
  std::vector<std::uint32_t> values(100);
  std::iota(values.begin(), values.end(), 1U);
  Dial expected;
  for (const std::uint32_t value : values) {
    ring.tell("a", Pass{Pass::Way::emit, {}, {0, value}});
    EXPECT_EQ(ring.ask("a", Pass{Pass::Way::send, "outside", {1, value}}).get(), 0U);
    ring.tell("a", Pass{Pass::Way::send, "b", {1, value}});
    expected.on(Stir{1, value});
  }
  ring.tell("c", Pass{Pass::Way::timer, {}, {2, 5}});
  ring.tell("c", Stir{-1, 1});
  silo.flush();
  silo.flush();
  EXPECT_EQ(events, values);
  EXPECT_EQ(failures, std::vector<std::string>{"c"});
  EXPECT_EQ(dials.ask("outside", Look{}).get(), expected);
  EXPECT_EQ(ring.ask("b", Look{}).get(), expected);
  EXPECT_EQ(ring.ask("c", Look{}).get(), (Dial{1, 7 * 31 + 5, {0, 0, 5}}));
}

TEST_F(PortableRing, StampsAndSnapshotsAgreeWithTheSilo) {
  const kw::Silo silo(kw::Bridge{on_test_device()}, {.clock = [] { return kw::Stamp::Time(1s); }});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, {"a"});
  for (std::uint32_t round = 1; round <= 3; ++round) {
    const kw::Stamp before = silo.now();
    const Stamps stamps = ring.ask("a", When{}).get();
    EXPECT_LT(before, stamps.sent);
    EXPECT_LT(stamps.sent, stamps.turn);
    EXPECT_LT(stamps.turn, silo.now());
    ring.tell("a", Stir{});
    EXPECT_EQ(kw::snapshot(dials).states.read().at(0).count, round);
  }
}

TEST_F(PortableRing, ParksWhenIdleAndComesBack) {
  if (!has_loops) GTEST_SKIP() << provider << " keeps no kernel resident";
  const kw::Silo silo(kw::Bridge{on_test_device()});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, keys, {.idle_timeout = 0ms, .residency = 1h});
  for (std::uint32_t round = 1; round <= 3; ++round) {
    ring.tell(keys[0], Stir{});
    ASSERT_TRUE(soon([&] { return ring.statistics().looped == round && !ring.statistics().is_polling; }));
  }
  EXPECT_EQ(ring.statistics().launches, 3U);
}

TEST_F(PortableRing, AWaitingLoopIsNoHangAndHoldsUpNoOtherWork) {
  if (!has_loops) GTEST_SKIP() << provider << " keeps no kernel resident";
  const kw::Silo silo(kw::Bridge{on_test_device()});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, keys, {.idle_timeout = 1h, .residency = 1h});
  Sender sender(dials, ring, keys, 2);
  const kw::Device host = named_device(ring.statistics().device);
  for (const kw::ResetType type : {kw::ResetType::soft, kw::ResetType::context, kw::ResetType::full}) {
    sender.run(50);
    ASSERT_TRUE(gets_looped(ring, keys[0]));
    host.synchronize();
    // This loads code, allocates and makes a stream, and the test driver objects unless the loop parks for
    // each.
    const kw::Silo other(kw::Bridge{on_test_device()});
    EXPECT_EQ(kw::Grains<Dial>(other).ask("x", Stir{0, 1}).get(), 7 * 31 + 1);
    sender.run(50);
    host.reset({.reset_type = type, .force = true});
  }
  sender.run(50);
  EXPECT_TRUE(gets_looped(ring, keys[0]));
  EXPECT_EQ(ring.statistics().faults, 0U);
}

TEST_F(PortableRing, LosesAndRepeatsNothingWhenTheDeviceFails) {
  const kw::Silo silo(kw::Bridge{on_test_device()});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, keys, {.residency = 200us});
  Sender sender(dials, ring, keys, 3);
  for (const std::string fault : {":partial:1", ":transient:1-2", ":oom:1", ":partial:2", ":lost:1"}) {
    ASSERT_TRUE(!has_loops || gets_looped(ring, keys[0]));
    const std::uint64_t faults = ring.statistics().faults;
    kw::inject_faults(provider + fault);
    while (kw::injected_fault_count() == 0 && !HasFailure()) sender.run(100);
    sender.run(100);
    EXPECT_TRUE(!has_loops || ring.statistics().faults > faults) << fault;
  }
}

TEST(Ring, TimesOutATurnButNotAStay) {
  kw::BridgeOptions options = only({"cpu"});
  options.launch_timeout = 100ms;
  const kw::Silo silo(kw::Bridge{options});
  const kw::Grains<Dial> dials(silo);
  const std::vector<Key> keys = keys_named("dial ", 2);
  const kw::Ring ring(dials, keys, {.idle_timeout = 1h, .residency = 1h});
  Sender sender(dials, ring, keys, 4);
  sender.run(10);
  std::this_thread::sleep_for(250ms);
  EXPECT_TRUE(ring.statistics().is_polling);
  EXPECT_EQ(ring.statistics().faults, 0U);
  const Faults faults("cpu:hang:1");
  EXPECT_TRUE(soon([] { return kw::injected_fault_count() == 1; }));
  sender.run(100);
  EXPECT_EQ(ring.statistics().faults, 1U);
}

TEST(DriversRing, GivesUpACardOnWhichATurnNeverEnds) {
  kw::BridgeOptions options = only({"cuda:1", "cpu"});
  options.launch_timeout = 200ms;
  const kw::Silo silo(kw::Bridge{options});
  const kw::Grains<Dial> dials(silo);
  const std::vector<Key> keys = keys_named("dial ", 2);
  const kw::Ring ring(dials, keys, {.idle_timeout = 1h, .residency = 1h});
  Sender sender(dials, ring, keys, 6);
  sender.run(50);
  EXPECT_EQ(ring.statistics().device, "cuda:1");
  const kw::SharedLibrary driver("libcuda.so.1");
  const auto hang_kernels = driver.find<void (*)(bool)>("hang_kernels");
  hang_kernels(true);
  sender.run(50);
  EXPECT_TRUE(gets_looped(ring, keys[0]));
  EXPECT_EQ(ring.statistics().device, "cpu:0");
  hang_kernels(false);
  EXPECT_TRUE(soon([&] {
    dials.ask(keys[0], Look{}).get();  // A shard returns with its next batch.
    return gets_looped(ring, keys[0]) && ring.statistics().device == "cuda:1";
  }));
  sender.run(50);
}

TEST_F(PortableRing, EndsWithTheProgramAndIsRefusedInAForksChild) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave_it_polling = [&] {
    static const kw::Silo silo(kw::Bridge{on_test_device()});
    static std::optional<kw::Ring<Dial>> ring(std::in_place, kw::Grains<Dial>(silo), keys,
                                              kw::RingOptions{.idle_timeout = 1h, .residency = 1h});
    ring->ask(keys[0], Stir{}).get();
    const pid_t child = ::fork();
    if (child == 0) {
      EXPECT_THROWS(Error, ring->tell(keys[0], Stir{}), "forked");
      ring.reset();
      std::_Exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    std::exit(status == 0 && ring->ask(keys[0], Look{}).get().count == 1 ? 0 : 1);
  };
  EXPECT_EXIT(leave_it_polling(), ::testing::ExitedWithCode(0), "^$");
}

/// A ring of four places, whose loop hangs until resume().
class FullRing : public ::testing::Test {
 protected:
  kw::Ring<Dial> stuck(kw::WhenRingFull when_full) {
    kw::Ring ring(dials, {"a"}, {.capacity = 4, .when_full = when_full, .idle_timeout = 1h});
    ring.ask("a", Look{}).get();
    kw::inject_faults("cpu:hang:1");
    EXPECT_TRUE(soon([] { return kw::injected_fault_count() == 1; }));
    return ring;
  }
  static void resume() { named_device("cpu").reset({.reset_type = kw::ResetType::context}); }
  void TearDown() override { kw::inject_faults(""); }

  static Dial after(const std::vector<std::uint32_t>& values) {
    Dial dial;
    for (const std::uint32_t value : values) dial.on(Stir{0, value});
    return dial;
  }

  const kw::Silo silo{on_cpu()};
  const kw::Grains<Dial> dials{silo};
};

TEST_F(FullRing, Rejects) {
  const kw::Ring ring = stuck(kw::WhenRingFull::reject);
  for (std::uint32_t value = 1; value <= 4; ++value) ring.tell("a", Stir{0, value});
  EXPECT_THROWS(QueueFullError, ring.tell("a", Stir{0, 5}), "capacity is 4");
  EXPECT_EQ(ring.statistics().rejected, 1U);
  resume();
  ring.flush();
  EXPECT_EQ(ring.ask("a", Look{}).get(), after({1, 2, 3, 4}));
}

TEST_F(FullRing, Blocks) {
  const kw::Ring ring = stuck(kw::WhenRingFull::block);
  for (std::uint32_t value = 1; value <= 4; ++value) ring.tell("a", Stir{0, value});
  std::future<void> fifth = std::async(std::launch::async, [&] { ring.tell("a", Stir{0, 5}); });
  EXPECT_EQ(fifth.wait_for(30ms), std::future_status::timeout);
  resume();
  fifth.get();
  EXPECT_EQ(ring.ask("a", Look{}).get(), after({1, 2, 3, 4, 5}));
}

TEST_F(FullRing, DropsTheOldestThatTheLoopHasNotBeenHanded) {
  const kw::Ring ring = stuck(kw::WhenRingFull::drop_oldest);
  std::vector<kw::Answer<std::uint32_t>> answers;
  answers.reserve(11);
  for (std::uint32_t value = 0; value < 11; ++value) answers.push_back(ring.ask("a", Stir{0, value}));
  EXPECT_EQ(ring.statistics().dropped, 3U);
  for (const int dropped : {4, 5, 6}) EXPECT_THROWS(DroppedError, answers[dropped].get(), "capacity is 4");
  resume();
  ring.flush();
  EXPECT_EQ(ring.ask("a", Look{}).get(), after({0, 1, 2, 3, 7, 8, 9, 10}));
}

TEST(Ring, ASlowSubscriberHoldsCallersBackAndMaySendItself) {
  const kw::Silo silo(on_cpu(), {.max_in_flight = 20'000});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, {"a", "b"}, {.capacity = 8});
  std::promise<void> gate;
  dials.subscribe<Stir>([&, opened = gate.get_future().share()](const Key& /*key*/, const Stir& stir) {
    opened.wait();
    if (stir.value % 100 == 0) ring.tell("b", stir);
  });
  constexpr std::uint32_t count = 16'000;
  std::future<void> sending = std::async(std::launch::async, [&] {
    for (std::uint32_t i = 0; i < count; ++i) ring.tell("a", Pass{Pass::Way::emit, {}, {0, i}});
  });
  EXPECT_TRUE(soon([&] { return dials.statistics().events >= 10'000; }));
  EXPECT_EQ(sending.wait_for(50ms), std::future_status::timeout);
  gate.set_value();
  sending.get();
  silo.flush();
  EXPECT_EQ(ring.ask("b", Look{}).get().count, count / 100);
}

TEST(Ring, AnswersASubscriberWhileCallersAreHeldBack) {
  const kw::Silo silo(on_cpu(), {.max_in_flight = 200});
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, {"a", "b"}, {.capacity = 8});
  std::uint32_t heard = 0;
  dials.subscribe<Stir>([&](const Key& /*key*/, const Stir& stir) {
    ring.tell("b", stir);
    if (heard == 0) soon([&] { return dials.statistics().events >= 100; });
    EXPECT_EQ(ring.ask("b", Look{}).get().count, ++heard);
  });
  for (std::uint32_t i = 0; i < 400; ++i) ring.tell("a", Pass{Pass::Way::emit, {}, {0, i}});
  silo.flush();
  EXPECT_EQ(heard, 400U);
}

TEST(Ring, IsCheckpointedAndNeverRepliesAheadOfACommitThatItOwes) {
  const TemporaryFolder folder;
  const std::vector<Key> keys = keys_named("dial ", 3);
  std::map<Key, Dial> model;
  for (const kw::Delivery replies : {kw::Delivery::before_commit, kw::Delivery::after_commit}) {
    const kw::StoreOptions store{
        .file = folder.path() / "store", .checkpoint_interval = 1h, .replies = replies};
    const kw::Silo silo(on_cpu(), {.store = store});
    const kw::Grains<Dial> dials(silo);
    const kw::Ring ring(dials, keys);
    Sender sender(dials, ring, keys, 5);
    sender.model = model;
    sender.run(30);
    if (replies == kw::Delivery::after_commit) {
      EXPECT_TRUE(contains(ring.statistics().why_batches, "commit"));
    } else {
      silo.checkpoint();
      sender.run(30);
      EXPECT_EQ(ring.statistics().batched, 0U);
    }
    EXPECT_GE(dials.statistics().states_stored, keys.size());
    model = sender.model;
    for (std::uint32_t value = 0; value < 200; ++value) {
      ring.tell(keys[0], Stir{3, value});
      model[keys[0]].on(Stir{3, value});
    }
    silo.close();
    EXPECT_THROWS(Error, ring.tell(keys[0], Look{}), "is closed");
  }
}

TEST(Ring, RefusesBadKeysAndOptions) {
  const kw::Silo silo(on_cpu());
  const kw::Grains<Dial> dials(silo);
  const kw::Ring ring(dials, {"a", "b", "a"});
  EXPECT_THROWS(Error, ring.tell("c", Look{}), "\"c\" is not among the keys");
  EXPECT_THROWS(Error, (kw::Ring(dials, {"c", "b"})), "\"b\" is already in a ring");
  EXPECT_THROWS(Error, (kw::Ring(dials, std::vector<Key>())), "0 were given");
  EXPECT_THROWS(Error, (kw::Ring(dials, {"c"}, {.capacity = 0})), "capacity");
  EXPECT_THROWS(Error, (kw::Ring(dials, {"c"}, {.residency = -1s})), "residency");
  ring.tell("b", Stir{});
  ring.close();
  EXPECT_THROWS(Error, ring.tell("b", Look{}), "kw::Ring is closed");
  EXPECT_EQ(kw::Ring(dials, {"c", "b"}).ask("b", Look{}).get().count, 1U);
}

}  // namespace
}  // namespace ring_tests
