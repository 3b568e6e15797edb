#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <kernway/grains/silo.hpp>

namespace kw {

namespace cluster {
class Client;
}

/// A shard cannot be reached, or does not answer.
class UnreachableError : public Error {
 public:
  using Error::Error;
};

/// A silo has refused the token.
class AuthenticationError : public Error {
 public:
  using Error::Error;
};

struct ClusterOptions {
  /// Give one of these two: libpq's connection string for the database that tells where each shard is, or
  /// the HOST:PORT of a silo that has no others.
  std::string database{};
  std::string address{};
  /// One database can hold many clusters.
  std::string name = "default";
  std::string token{};
  /// Turns TLS on. The silos' certificates must lead to one in this PEM file.
  std::filesystem::path tls_ca{};
  /// Messages that are kept until their shards have made them durable, shared equally by the shards.
  std::int64_t max_queued_mb = 256;
  WhenFull when_full = WhenFull::block;
  /// How long a call waits for a shard that does not serve, before it throws the reason.
  std::chrono::nanoseconds stall_timeout = std::chrono::minutes(2);
  /// Hears of subscribers that throw, and of events that were missed. By default standard error does.
  std::function<void(const GrainFailure&)> on_failure{};
};

/// A client of the silos that hold a cluster's shards. It stands where a kw::Silo would: make a kw::Grains of
/// it. It routes by key, batches, and sends again after a failure. Any thread may use it.
class Cluster {
 public:
  /// Waits until a shard answers. Throws kw::UnreachableError, kw::AuthenticationError, or kw::Error if an
  /// option is wrong.
  explicit Cluster(const ClusterOptions& options);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Closes it. An error goes to standard error.
  ~Cluster();

  [[nodiscard]] const ClusterOptions& options() const noexcept;
  /// A key's shard is `kw::routed_key(key, shards())`.
  [[nodiscard]] std::uint32_t shards() const noexcept;

  /// The same name gives the same sequence, in other processes too. Its last_durable() rises at each
  /// checkpoint(), flush() and close().
  [[nodiscard]] Producer producer(std::string_view name) const;

  /// Waits until this client's messages so far have run and are durable.
  void checkpoint() const;
  /// Also waits for all the messages that those cause, on any shard, and for this client's subscribers.
  void flush() const;
  /// Refuses new messages, and makes the others durable. Throws if that fails. The silos go on.
  void close() const;
  /// Stops as a crash would: messages that are not durable may or may not run.
  void abandon() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<cluster::Client> state_;
};

}  // namespace kw
