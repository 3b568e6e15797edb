#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include <grpcpp/grpcpp.h>

#include "cluster/postgres/postgres.hpp"
#include "cluster/protocol.hpp"
#include "grains/trouble.hpp"
#include "platform/thread.hpp"

namespace kw::cluster {

using detail::SteadyTime;

/// Another process serves the shard, and lacks what was not durable.
class RestartedError : public UnreachableError {
 public:
  using UnreachableError::UnreachableError;
};

/// Takes calls to the silo that owns a shard just now. A silo that hangs gives no sign, so while a call is
/// under way the router watches the directory, and cancels the call once the shard has a new owner. Any
/// thread may use it.
class Router {
 public:
  using Call = std::function<grpc::Status(wire::Silo::Stub&, grpc::ClientContext&)>;

  /// Of the options, those count that say how to call the silos, and `stall_timeout`. With `shards` at 0 it
  /// waits for the cluster to tell. Without a directory it uses their `address`.
  Router(const ClusterOptions& options, std::uint32_t shards, std::shared_ptr<Directory> directory);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  [[nodiscard]] std::uint32_t shards() const { return shards_; }
  [[nodiscard]] wire::Route route_to(std::uint32_t shard) const;

  /// One attempt. Another may help only if it throws kw::UnreachableError.
  void call(std::uint32_t shard, const Call& make);
  /// Attempts until one succeeds, for `stall_timeout` in all.
  void insist(std::uint32_t shard, const Call& make);
  /// The same, with each attempt going to the next shard.
  void insist_on_any(const std::function<Call(std::uint32_t shard)>& call_for);
  /// Waits between attempts. Returns false once it is shut.
  bool pause();
  /// Cancels all calls, and refuses later ones.
  void shut();

 private:
  struct Connection {
    explicit Connection(std::shared_ptr<grpc::Channel> given) : channel(std::move(given)) {}

    std::shared_ptr<grpc::Channel> channel;
    wire::Silo::Stub stub{channel};
  };
  struct Destination {
    ShardOwner owner;
    std::shared_ptr<Connection> connection;
    /// A call has failed, so the next one looks at the directory first.
    bool is_suspect = true;
  };
  struct Pending {
    std::uint32_t shard;
    std::uint64_t epoch;
    grpc::ClientContext* context;
    SteadyTime since;
  };

  void retry(const std::function<void(SteadyTime deadline)>& attempt);
  std::uint32_t count_shards();
  void look_up(std::span<const std::uint32_t> shards);
  void watch();
  [[nodiscard]] std::shared_ptr<Connection> connect(const std::string& endpoint) const;
  [[noreturn]] void fail(std::uint32_t shard, const std::string& endpoint, const grpc::Status& status) const;

  const ClusterOptions options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  /// Null for a silo that stands alone.
  const std::shared_ptr<Directory> directory_;

  /// So that an older answer of the directory never replaces a newer one.
  std::mutex looking_up_;
  std::mutex mutex_;
  std::condition_variable shutting_;
  bool is_shut_ = false;
  std::map<std::uint32_t, Destination> destinations_;
  std::list<Pending> pending_;

  std::uint32_t shards_ = 1;
  platform::Thread watcher_;
};

}  // namespace kw::cluster
