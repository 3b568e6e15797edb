// The end of a silo, and what outlasts it.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <optional>

#include "../support/sanitizers.hpp"
#include "support.hpp"

namespace silo_tests::lifetime {
namespace {

using Closing = SiloTest;

TEST_F(Closing, LeavesHandlesAndAnswersUsable) {
  std::optional<kw::Silo> silo(std::in_place, on_cpu());
  const kw::Grains<Counter> counters(*silo);
  const kw::Producer producer = silo->producer("source");
  counters.tell(1, Add{5}, producer.number(3));
  const kw::Answer answer = counters.ask(1, Get{});
  silo->close();
  silo->close();
  EXPECT_ERROR(silo->flush(), "closed");
  EXPECT_ERROR(silo->start(), "closed");
  EXPECT_ERROR(silo->producer("source"), "closed");
  EXPECT_ERROR(kw::Grains<OldCounter>{*silo}, "closed");
  EXPECT_TRUE(contains(silo->metrics(), R"(outcome="handled"} 2)"));
  silo.reset();
  EXPECT_EQ(answer.get(), (Total{1, 5}));
  EXPECT_ERROR(counters.tell(1, Add{}, producer.number(4)), "closed");
  EXPECT_ERROR(counters.ask(1, Get{}), "closed");
  EXPECT_ERROR(counters.broadcast(Add{}), "closed");
  EXPECT_ERROR(kw::snapshot(counters), "closed");
  EXPECT_EQ(counters.statistics().handled, 2U);
  EXPECT_EQ(producer.last_admitted(), 3U);
}

TEST_F(Closing, RunsExactlyTheMessagesThatWereAccepted) {
  const kw::Silo silo(on_cpu(), {.max_queued = 4});
  const kw::Grains<Counter> counters(silo);
  std::atomic<std::uint64_t> accepted = 0;
  in_threads(5, [&](unsigned thread) {
    if (thread < 2) {
      soon([&] { return accepted > 50; });
      return silo.close();
    }
    const auto keep_calling = [&] {
      for (;; ++accepted) {
        if (thread == 2) silo.flush();
        counters.tell(std::uint64_t{100} * thread, Hop{2});
      }
    };
    EXPECT_ERROR(keep_calling(), "closed");
  });
  EXPECT_EQ(counters.statistics().handled, 3 * accepted);
}

TEST_F(Closing, FreesASubscriberThatHoldsAHandle) {
  const auto token = std::make_shared<int>();
  std::optional<kw::Grains<Counter>> handle;
  {
    const kw::Silo silo(on_cpu());
    const kw::Grains<Counter>& counters = handle.emplace(silo);
    counters.subscribe<Total>([counters, token](std::uint64_t, const Total&) {});
  }
  EXPECT_EQ(token.use_count(), 1);
  handle->subscribe<Total>([copy = *handle, token](std::uint64_t, const Total&) {});
  handle.reset();
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Closing, AStaticSiloCommitsAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The child runs this test anew, with a folder of its own.
  ::setenv("KERNWAY_TEST_STATIC_STORE", file.c_str(), 0);
  const auto leave_messages = [&] {
    std::filesystem::remove_all(folder.path());
    static const kw::Silo silo(on_cpu(), {.store = {{.file = std::getenv("KERNWAY_TEST_STATIC_STORE")}}});
    static const kw::Grains<Counter> counters(silo);
    add_to_each(counters, 100);
    std::exit(0);
  };
  EXPECT_EXIT(leave_messages(), ::testing::ExitedWithCode(0), "^$");
  ::unsetenv("KERNWAY_TEST_STATIC_STORE");
  const kw::Silo silo(on_cpu(), {.store = {{.file = file}}});
  expect_added(kw::Grains<Counter>(silo), 100, 1);
}

TEST_F(Closing, TheChildOfAForkIsRefusedAndHarmsNothing) {
  std::optional<kw::Silo> silo(std::in_place, on_cpu(), kw::SiloOptions{.store = {{.file = file}}});
  const kw::Grains<Counter> counters(*silo);
  add_to_each(counters, 10);
  silo->flush();
  const pid_t child = ::fork();
  if (child == 0) {
    EXPECT_ERROR(counters.tell(1, Add{}), "forked");
    EXPECT_ERROR(counters.statistics(), "forked");
    EXPECT_ERROR(silo->checkpoint(), "forked");
    EXPECT_ERROR(silo->close(), "forked");
    silo.reset();
#if !UNDER_SANITIZER  // Their allocators and threads do not outlast a fork.
    EXPECT_EQ(total_of(kw::Grains<Counter>(silo.emplace(on_cpu())), 1), Total{});
    silo.reset();
#endif
    std::_Exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  add_to_each(counters, 10);
  silo->checkpoint();
  expect_added(counters, 10, 2);
}

}  // namespace
}  // namespace silo_tests::lifetime
