// What the cluster's tests share. Servers and clients are all in this process.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <kernway/cluster.hpp>

#include "../grains/support.hpp"
#include "../support/local_postgres.hpp"
#include "relays.hpp"

namespace cluster_tests {

using namespace silo_tests;
using Server = std::unique_ptr<kw::SiloServer>;

/// It loses what it has not committed.
inline void crash(Server& server) {
  server->silo().abandon();
  server.reset();
}

/// The first key of a run of keys that are on these shards.
inline std::uint64_t key_on(const std::vector<std::uint32_t>& shards, std::uint32_t of) {
  for (std::uint64_t key = 0;; key += 2) {
    std::uint64_t next = key;
    if (std::ranges::all_of(shards, [&](auto shard) { return kw::routed_key(next++, of) == shard; }))
      return key;
  }
}

/// Each test has a cluster of its own.
class Cluster : public SiloTest {
 protected:
  /// It commits only when a client asks for that, so a crash is sure to lose something.
  kw::SiloServerOptions alone() {
    kw::SiloServerOptions options{.token = "secret", .name = name, .silo = watched()};
    options.silo.store = {.checkpoint_interval = 1h, .replies = kw::Delivery::after_commit};
    return options;
  }

  kw::SiloServerOptions shard(std::int64_t number, std::int64_t shards) {
    kw::SiloServerOptions options = alone();
    options.database = local_postgres::connection_string();
    options.shard = number;
    options.shards = shards;
    return options;
  }

  template <class Grain = Counter>
  static Server serve(const kw::SiloServerOptions& options, const kw::GrainOptions& for_grains = {}) {
    auto server = std::make_unique<kw::SiloServer>(on_cpu(), options);
    const kw::Grains<Grain> grains(server->silo(), for_grains);
    server->start();
    return server;
  }

  std::vector<Server> serve_all(std::int64_t shards) {
    std::vector<Server> servers;
    servers.reserve(shards);
    for (std::int64_t number = 0; number < shards; ++number) servers.push_back(serve(shard(number, shards)));
    return servers;
  }

  /// Without an address it uses the database.
  kw::ClusterOptions client(const std::string& address = "") {
    return {.database = address.empty() ? local_postgres::connection_string() : "",
            .address = address,
            .name = name,
            .token = "secret",
            .stall_timeout = 1min,
            .on_failure = [this](const kw::GrainFailure& failure) { complaints.add(failure.what); }};
  }

  /// Its calls soon give up. It is the shortest time that a call to a shard gets.
  kw::ClusterOptions impatient_client(const std::string& address = "") {
    kw::ClusterOptions options = client(address);
    options.stall_timeout = 1s;
    return options;
  }

  static std::string new_name() {
    static int count = 0;
    return "it's \"cluster\" " + std::to_string(++count);
  }

  std::string name = new_name();
  Heard<std::string> complaints;
};

}  // namespace cluster_tests
