#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include <grpcpp/support/status.h>
#include <kernway/cluster/server.hpp>

#include "cluster/postgres/postgres.hpp"
#include "cluster/protocol.hpp"
#include "grains/engine.hpp"

namespace kw::cluster {

/// Ends a call with that status. Any other exception tells the caller to try again.
class Refusal : public Error {
 public:
  Refusal(grpc::StatusCode code, const std::string& why) : Error(why), code(code) {}

  grpc::StatusCode code;
};

/// Lets threads wait for news, with a count, so that none is missed between a look and the wait.
class Bell {
 public:
  void ring();
  [[nodiscard]] std::uint64_t count();
  void wait_past(std::uint64_t count, std::chrono::milliseconds longest);

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  std::uint64_t count_ = 0;
};

struct HostedType {
  std::shared_ptr<detail::Population> population;
  KnownType known;
};

/// The silo that a server hosts, and its place in the cluster. After list_types(), any thread may use it.
class Hosted {
 public:
  /// The options are valid.
  Hosted(const Bridge& bridge, const SiloServerOptions& options);

  const SiloServerOptions options;
  const std::uint64_t incarnation = random_id();
  /// A journal has grown, or has been trimmed.
  Bell journals;

  [[nodiscard]] const Silo& silo() const { return silo_; }
  [[nodiscard]] detail::Engine& engine() const;
  [[nodiscard]] wire::Route route() const;
  /// Null without a database.
  [[nodiscard]] const std::shared_ptr<Directory>& directory() const { return directory_; }
  /// 0 without a database.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  /// 0 if its numbers of events go on after a restart, and otherwise its incarnation.
  [[nodiscard]] std::uint64_t history() const;
  /// The messages that it keeps for other shards.
  [[nodiscard]] std::uint64_t messages_waiting() const;

  /// Once the silo has all its types. Throws kw::Error for one that cannot be served.
  void list_types();
  [[nodiscard]] const std::deque<HostedType>& types() const { return types_; }
  void announce(const std::string& endpoint) const;

  /// These two throw a Refusal.
  void check_route(const wire::Route& route) const;
  [[nodiscard]] const HostedType& find(const wire::Type& type) const;

  /// Throws why the silo has ended, if it has.
  void check_running() const;
  /// Also asks the database. Throws kw::OwnershipError if the shard has a later epoch, or kw::StoreError.
  void check_owner() const;

 private:
  std::shared_ptr<detail::Engine> make_engine(const Bridge& bridge);

  const std::shared_ptr<Directory> directory_;
  /// The engine owns it, and drops it when it ends.
  ShardStore* shard_store_ = nullptr;
  std::uint64_t epoch_ = 0;
  std::deque<HostedType> types_;
  Silo silo_;
};

}  // namespace kw::cluster
