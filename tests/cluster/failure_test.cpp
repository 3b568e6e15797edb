// One failure at a time: of a silo, a client, a connection or the database.
#include <netinet/in.h>
#include <sys/socket.h>

#include <future>

#include "support.hpp"

namespace cluster_tests {
namespace {

/// This process's connections to that server of its own.
int cut_connections_to(const kw::SiloServer& server) {
  const std::string address = server.address();
  const int port = std::stoi(address.substr(address.rfind(':') + 1));
  int count = 0;
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    sockaddr_in6 peer{};
    socklen_t size = sizeof peer;
    // Both families have the port in the same place.
    if (::getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
        peer.sin6_family != AF_UNIX && ntohs(peer.sin6_port) == port) {
      count += ::shutdown(descriptor, SHUT_RDWR) == 0 ? 1 : 0;
    }
  }
  return count;
}

TEST_F(Cluster, CountsEachIncrementOfTwoActivationsOnce) {
  kw::SiloServerOptions options = shard(0, 1);
  options.silo.store->replies = kw::Delivery::before_commit;
  options.silo.store->when_owned = kw::WhenOwned::take_over;
  const Server old_owner = serve(options);
  const kw::Cluster first(client());
  const kw::Grains<Counter> at_first(first);
  at_first.ask(1, Add{}).get();

  const Server new_owner = serve(options);
  const kw::Cluster second(client());
  const kw::Grains<Counter> at_second(second);
  in_threads(2, [&](unsigned thread) {
    for (unsigned i = 1 - thread; i < 50; ++i) (thread == 0 ? at_first : at_second).ask(1, Add{}).get();
    (thread == 0 ? first : second).checkpoint();
  });
  EXPECT_EQ(total_of(at_first, 1).count, 100U);
  EXPECT_THROWS(OwnershipError, old_owner->check(), "another silo");
  old_owner->silo().abandon();
  first.close();
}

TEST_F(Cluster, ResumesAProducerWhoseShardsHaveGotUnequallyFar) {
  std::vector servers = serve_all(3);
  // Row N tells key (N - 1) % 50 its own number.
  const auto send = [](const kw::Cluster& cluster, std::int32_t done, std::int32_t end, std::int32_t most) {
    const kw::Grains<Counter> counters(cluster);
    const kw::Producer source = cluster.producer("gateway");
    for (std::int32_t rows = 0; done < end; done += rows) {
      rows = std::min({most, end - done, 50 - done % 50});
      add_to_each(counters, rows, done % 50, source.number(done + 1));
    }
    return counters;
  };
  {
    const kw::Cluster cluster(client());
    send(cluster, 0, 61, 50);
    cluster.checkpoint();
    EXPECT_EQ(cluster.producer("gateway").last_durable(), 61U);
    servers[1].reset();
    // Shard 0 commits the rest, shard 1 never sees it, and shard 2 may have run it without a commit.
    total_of(send(cluster, 61, 170, 7), key_on({0}, 3));
    cluster.abandon();
  }
  servers[1] = serve(shard(1, 3));
  const kw::Cluster cluster(client());
  const kw::Producer source = cluster.producer("gateway");
  ASSERT_EQ(source.last_durable(), 61U);
  const kw::Grains<Counter> counters = send(cluster, 61, 120, 13);
  crash(servers[2]);
  servers[2] = serve(shard(2, 3));
  send(cluster, 0, 200, 50);
  expect_added(counters, 50, 4);
  EXPECT_EQ(source.last_durable(), 200U);
  EXPECT_THROWS(DuplicateError, counters.ask(1, Add{}, source.number(200)).get(), "message 200");
}

TEST_F(Cluster, HoldsBackOrRejectsWhileAShardIsDown) {
  std::vector servers = serve_all(2);
  kw::ClusterOptions options = client();
  options.max_queued_mb = 1;
  const kw::Cluster blocking(options);
  options.when_full = kw::WhenFull::reject;
  const kw::Cluster rejecting(options);
  const kw::Grains<Counter> blocked(blocking);
  const kw::Grains<Counter> rejected(rejecting);
  servers[1].reset();

  // Such a column is more than a shard's part of the room.
  const std::vector<std::uint64_t> keys(50'000, key_on({1}, 2));
  const std::vector<Add> adds(keys.size());
  rejected.tell_each(keys, adds);
  EXPECT_THROWS(QueueFullError, rejected.tell_each(keys, adds), "max_queued_mb");
  EXPECT_THROWS(QueueFullError, rejected.tell(keys[0], Add{}), "shard 1");
  EXPECT_EQ(total_of(rejected, key_on({0}, 2)), Total{});
  std::future telling = std::async(std::launch::async, [&] {
    for (int i = 0; i < 3; ++i) blocked.tell_each(keys, adds);
  });
  EXPECT_EQ(telling.wait_for(200ms), std::future_status::timeout);

  servers[1] = serve(shard(1, 2));
  telling.get();
  rejecting.checkpoint();
  EXPECT_EQ(total_of(blocked, keys[0]).count, 4 * keys.size());
}

TEST_F(Cluster, PassesPressureBackFromAShardThatIsDown) {
  const auto small = [&](std::int64_t number, std::int64_t max_in_flight) {
    kw::SiloServerOptions options = shard(number, 3);
    options.silo.max_queued = options.silo.max_batch = 64;
    options.silo.max_in_flight = max_in_flight;
    options.silo.store->checkpoint_interval = 5ms;
    return serve(options);
  };
  const Server first = small(0, 512);
  const Server second = small(1, 2048);
  Server third = small(2, 2048);
  const kw::Cluster cluster(client());
  const kw::Grains<Counter> counters(cluster);
  third.reset();

  const std::uint64_t key = key_on({0, 1, 2}, 3);
  counters.tell_each(std::vector<std::uint64_t>(3000, key), std::vector<Hop>(3000, Hop{2}));
  std::future committing = std::async(std::launch::async, [&] { cluster.checkpoint(); });
  EXPECT_EQ(committing.wait_for(1500ms), std::future_status::timeout);
  third = small(2, 2048);
  cluster.flush();
  EXPECT_EQ(total_of(counters, key + 2).count, 3000U);
  EXPECT_EQ(failures.all().size(), 0U);
}

TEST_F(Cluster, NamesAShardThatStaysDownAndLosesNothing) {
  std::vector servers = serve_all(2);
  const kw::Cluster cluster(impatient_client());
  const kw::Grains<Counter> counters(cluster);
  servers[1].reset();
  const kw::Answer<void> answer = counters.ask(key_on({1}, 2), Add{});
  in_threads(4, [&](unsigned call) {
    const auto wait = [&] {
      if (call == 0) answer.get();
      if (call == 1) cluster.checkpoint();
      if (call == 2) static_cast<void>(counters.statistics());
      if (call == 3) static_cast<void>(cluster.producer("late"));
    };
    EXPECT_THROWS(UnreachableError, wait(), "shard 1") << call;
  });
  servers[1] = serve(shard(1, 2));
  ASSERT_TRUE(answer.wait_for(1min));
  EXPECT_EQ(counters.statistics().handled, 1U);
  cluster.abandon();
}

TEST_F(Cluster, KeepsAReplyThroughALostConnectionAndAStoppedDatabase) {
  const Server server = serve(shard(0, 1));
  const kw::Cluster cluster(client());
  const kw::Grains<Counter> counters(cluster);
  counters.ask(1, Add{5}).get();
  local_postgres::control("stop");
  const kw::Answer<Total> answer = counters.ask(1, Get{});
  EXPECT_TRUE(soon([&] { return counters.statistics().handled == 2; }));
  EXPECT_EQ(cut_connections_to(*server), 1);
  EXPECT_FALSE(answer.wait_for(200ms));
  local_postgres::control("start");
  EXPECT_EQ(answer.get(), (Total{1, 5}));
  EXPECT_EQ(counters.statistics().handled, 2U);
}

TEST_F(Cluster, MigratesTheMessagesThatWaitForAnotherShard) {
  using namespace relays;
  const std::uint64_t target = key_on({1}, 2);
  std::uint64_t checksum = 0;
  {
    const Server sender = serve<OldRelay>(shard(0, 2));
    const kw::Cluster cluster(client());
    const kw::Grains<OldRelay> old_relays(cluster);
    for (std::uint32_t value = 0; value < 2500; ++value) {
      old_relays.tell(key_on({0}, 2), Start{target, value});
      checksum = checksum * 31 + std::uint64_t{2} * value;
    }
  }
  EXPECT_THROWS(LayoutError, serve<Relay>(shard(0, 2)), "is waiting");
  const auto twice = [](const OldPass& old) { return Pass{.value = std::uint64_t{2} * old.value}; };
  const Server sender = serve<Relay>(shard(0, 2), {.migrations = {kw::migration<OldPass>(twice)}});

  // A receiver that is still old refuses them, and the sender says so.
  Server receiver = serve<OldRelay>(shard(1, 2));
  ASSERT_TRUE(soon([&] { return !failures.all().empty(); }));
  EXPECT_TRUE(contains(failures.all().front().what, "same source"));
  receiver.reset();
  receiver = serve<Relay>(shard(1, 2));
  const kw::Cluster cluster(client());
  cluster.flush();
  EXPECT_EQ(by_key(kw::snapshot(kw::Grains<Relay>(cluster))).at(target).checksum, checksum);
}

TEST_F(Cluster, FindsASiloThatRestartsOnItsPort) {
  for (const bool has_file : {true, false}) {
    SCOPED_TRACE(has_file);
    kw::SiloServerOptions options = alone();
    options.silo.store->replies = kw::Delivery::before_commit;
    if (has_file) options.silo.store->file = file;
    Server server = serve(options);
    options.listen = server->address();
    const kw::Cluster cluster(client(options.listen));
    const kw::Grains<Counter> counters(cluster);
    Heard<std::uint64_t> counts;
    std::promise<void> restarted;
    // The subscriber stays away until the next silo has more events than the first had.
    counters.subscribe<Total>([&, away = restarted.get_future().share()](std::uint64_t, const Total& total) {
      counts.add(total.count);
      away.wait();
    });
    const auto add_and_announce = [&] {
      counters.tell(1, Add{});
      counters.ask(1, Announce{}).get();
    };
    add_and_announce();
    cluster.checkpoint();
    EXPECT_TRUE(soon([&] { return !counts.all().empty(); }));
    add_and_announce();
    crash(server);
    server = serve(options);
    add_and_announce();
    cluster.checkpoint();
    restarted.set_value();
    cluster.flush();
    EXPECT_EQ(counts.all(),
              (has_file ? std::vector<std::uint64_t>{1, 2, 3} : std::vector<std::uint64_t>{1, 1, 2}));
  }
  EXPECT_EQ(complaints.all(), std::vector<std::string>{});
}

TEST_F(Cluster, FollowsAShardWhosePortAnotherClusterHasTaken) {
  Server server = serve(shard(0, 1));
  const kw::Cluster cluster(client());
  const kw::Grains<Counter> counters(cluster);
  counters.tell(7, Add{1});
  cluster.checkpoint();

  kw::SiloServerOptions other = alone();
  other.listen = server->address();
  other.token = "another";
  server.reset();
  const Server stranger = serve(other);
  server = serve(shard(0, 1));
  counters.tell(7, Add{1});
  EXPECT_EQ(total_of(counters, 7).count, 2U);
}

TEST_F(Cluster, TellsASubscriberOfEventsThatAreGone) {
  kw::SiloServerOptions options = alone();
  options.silo.store->file = file;
  options.event_retention = 10s;
  Server server = serve(options);
  const std::string address = server->address();
  const kw::Cluster cluster(client(address));
  const kw::Grains<Counter> counters(cluster);
  std::vector<std::uint64_t> keys;
  counters.subscribe<Total>([&](std::uint64_t key, const Total&) { keys.push_back(key); });
  server.reset();
  {
    options.listen = "127.0.0.1:0";
    const Server elsewhere = serve(options);
    const kw::Cluster other(client(elsewhere->address()));
    for (const std::uint64_t second : {0, 1, 2, 15, 20}) {
      clock.set(std::chrono::seconds(second));
      kw::Grains<Counter>(other).ask(second, Announce{}).get();
    }
  }
  options.listen = address;
  server = serve(options);
  cluster.flush();
  EXPECT_EQ(keys, (std::vector<std::uint64_t>{15, 20}));
  ASSERT_EQ(complaints.all().size(), 1U);
  EXPECT_TRUE(contains(complaints.all()[0], "dropped 3 events"));

  server.reset();
  options.silo.store->file = folder.path() / "another.db";
  server = serve(options);
  ASSERT_TRUE(soon([&] { return complaints.all().size() == 2; }));
  EXPECT_TRUE(contains(complaints.all()[1], "store has been replaced"));
}

}  // namespace
}  // namespace cluster_tests
