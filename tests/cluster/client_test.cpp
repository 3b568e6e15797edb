// A client's calls while its silos work.
#include <sys/wait.h>
#include <unistd.h>

#include "support.hpp"

namespace cluster_tests {
namespace {

TEST_F(Cluster, HasTheCallsOfASilo) {
  const std::vector servers = serve_all(3);
  const kw::Cluster cluster(client());
  EXPECT_EQ(cluster.shards(), 3U);
  const kw::Grains<Counter> counters(cluster);
  std::map<std::uint64_t, std::uint64_t> announced;
  counters.subscribe<Total>([&](std::uint64_t key, const Total& total) { announced[key] = total.count; });
  EXPECT_EQ(kw::snapshot(counters).keys.size(), 0U);

  add_to_each(counters, 100);
  add_to_each(counters, 100);
  expect_added(counters, 100, 2);
  EXPECT_EQ(total_of(counters, 7), (Total{2, 7 * 31 + 7}));
  EXPECT_THROWS(KernelError, counters.ask(7, Mark{8}).get(), "marks[mark.index]");

  counters.tell(0, Hop{19});
  cluster.flush();
  counters.broadcast(Announce{});
  cluster.flush();
  ASSERT_EQ(announced.size(), 100U);
  for (const auto& [key, count] : announced) EXPECT_EQ(count, key < 20 ? 3U : 2U) << key;
  EXPECT_EQ(counters.statistics().active, 100U);

  cluster.close();
  EXPECT_ERROR(counters.tell(1, Add{}), "is closed");
  EXPECT_ERROR(cluster.flush(), "is closed");
}

TEST_F(Cluster, SplitsWhatDoesNotFitOneBatch) {
  const Server server = serve(alone());
  const kw::Cluster cluster(client(server->address()));
  const kw::Grains<Counter> counters(cluster);
  // More bytes, columns and asks than a request may have.
  counters.tell_each(std::vector<std::uint64_t>(400'000, 1), std::vector<Add>(400'000));
  std::vector<kw::Answer<Total>> answers;
  for (int i = 0; i < 9000; ++i) {
    counters.tell(1, Add{});
    answers.push_back(counters.ask(1, Get{}));
  }
  for (std::size_t i = 0; i < answers.size(); ++i) ASSERT_EQ(answers[i].get().count, 400'001 + i);
}

TEST_F(Cluster, RefusesAnotherLayoutNameOrToken) {
  const Server server = serve(alone());
  kw::ClusterOptions options = client(server->address());
  const kw::Cluster cluster(options);
  EXPECT_THROWS(LayoutError, kw::Grains<OldCounter>(cluster), "build both from the same source");
  EXPECT_THROWS(LayoutError, kw::Grains<relays::Relay>(cluster), "no grain type \"relay\", but \"counter\"");
  EXPECT_EQ(total_of(kw::Grains<Counter>(cluster), 1), Total{});
  EXPECT_ERROR(cluster.producer("kernway.shard/0/counter"), "reserved");

  options.name = "other";
  EXPECT_ERROR(kw::Cluster{options}.shards(), "in \"other\"");
  options.token = "guess";
  EXPECT_THROWS(AuthenticationError, kw::Cluster{options}.shards(), "token is wrong");
}

TEST_F(Cluster, RefusesAnAuthorityThatIsNoCertificate) {
  kw::ClusterOptions options = client("127.0.0.1:0");
  options.tls_ca = folder.write("empty.pem", "");
  EXPECT_ERROR(kw::Cluster{options}.shards(), "holds no certificate");
}

TEST_F(Cluster, WaitsAtACheckpointForMessagesThatAreDurableButHaveNotRun) {
  kw::SiloServerOptions options = alone();
  options.silo.max_batch = 1;
  options.silo.store = {.checkpoint_interval = 1ms};
  const Server server = serve(options);
  const kw::Cluster cluster(client(server->address()));
  const kw::Grains<Counter> counters(cluster);
  constexpr std::size_t count = 200;
  counters.tell_each(std::vector<std::uint64_t>(count), std::vector(count, Spin{2'000'000}));
  while (counters.statistics().handled < count / 2) std::this_thread::sleep_for(10ms);
  cluster.checkpoint();
  EXPECT_EQ(counters.statistics().handled, count);
}

TEST_F(Cluster, LetsSubscribersTellAndThrowButNotFlush) {
  const std::vector servers = serve_all(2);
  const kw::Cluster cluster(client());
  const kw::Grains<Counter> counters(cluster);
  counters.subscribe<Total>([](std::uint64_t key, const Total&) {
    if (key == 3) throw std::runtime_error("not three");
  });
  counters.subscribe<Total>([&cluster, counters](std::uint64_t key, const Total&) {
    counters.tell(100, Add{});
    if (key == 4) counters.ask(101, Add{}).get();
    if (key == 5) {
      EXPECT_ERROR(cluster.flush(), "a subscriber cannot flush");
      EXPECT_ERROR(cluster.close(), "a subscriber cannot close");
    }
  });
  for (std::uint64_t key = 0; key < 10; ++key) counters.tell(key, Announce{});
  cluster.flush();
  EXPECT_EQ(total_of(counters, 100).count, 10U);
  EXPECT_EQ(total_of(counters, 101).count, 1U);
  EXPECT_EQ(complaints.all(), std::vector<std::string>{"not three"});
}

TEST_F(Cluster, GivesUpAFlushThatCannotEnd) {
  kw::SiloServerOptions options = alone();
  options.silo.stall_timeout = 100ms;
  const Server server = serve(options);
  const kw::Cluster cluster(impatient_client(server->address()));
  kw::Grains<Counter>(cluster).tell(0, Bounce{});
  EXPECT_THROW(cluster.flush(), kw::UnreachableError);
  // The call that the client has left must not hold this up.
  server->close();
}

TEST_F(Cluster, IsRefusedInAForkedChild) {
  const Server server = serve(alone());
  auto cluster = std::make_unique<kw::Cluster>(client(server->address()));
  const kw::Grains<Counter> counters(*cluster);
  counters.tell(1, Add{});
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    EXPECT_ERROR(counters.tell(1, Add{}), "forked");
    EXPECT_ERROR(cluster->flush(), "forked");
    EXPECT_ERROR(kw::Cluster{cluster->options()}.shards(), "forked");
    cluster.reset();
    ::_exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(total_of(counters, 1).count, 1U);
}

}  // namespace
}  // namespace cluster_tests
