#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include <kernway/grains/silo.hpp>

namespace kw {

namespace cluster {
class Server;
}

struct SiloServerOptions {
  /// HOST:PORT, where port 0 takes a free one. Any host but a loopback address needs a token.
  std::string listen = "127.0.0.1:0";
  /// The HOST or HOST:PORT at which others reach it. By default where it listens.
  std::string advertise{};
  /// HOST:PORT for /healthz and /metrics. Empty means none.
  std::string http{};
  std::string token{};
  /// PEM files, which turn TLS on. `tls_ca` is what the other shards' certificates must lead to, and by
  /// default is `tls_certificate`.
  std::filesystem::path tls_certificate{};
  std::filesystem::path tls_key{};
  std::filesystem::path tls_ca{};

  /// libpq's connection string. Without one the silo stands alone, and keeps its grains in the file of
  /// `silo.store`, or else only while it runs.
  std::string database{};
  std::string name = "default";
  std::int64_t shard = 0;
  /// The cluster's first silo fixes it for good.
  std::int64_t shards = 1;

  /// How long events are kept for a subscriber that is away.
  std::chrono::nanoseconds event_retention = std::chrono::minutes(5);
  /// Its store's `replies` also tells when clients get theirs. They get events only after a commit.
  SiloOptions silo{.store = StoreOptions{.checkpoint_interval = std::chrono::milliseconds(250),
                                         .replies = Delivery::after_commit}};
};

/// A silo behind gRPC, alone or as one shard of a cluster. It is what `kernway silo` runs; use it for grain
/// types that need migrations or options of their own.
class SiloServer {
 public:
  explicit SiloServer(const SiloServerOptions& options) : SiloServer(Bridge(), options) {}
  /// Binds the ports, and then takes the store or its shard. Throws kw::Error, or kw::StoreError.
  SiloServer(const Bridge& bridge, const SiloServerOptions& options);
  SiloServer(const SiloServer&) = delete;
  SiloServer& operator=(const SiloServer&) = delete;
  /// Closes it. An error goes to standard error.
  ~SiloServer();

  /// Make a kw::Grains of it for every type before start(). Send messages through a kw::Cluster, since the
  /// silo holds only the keys of its own shard.
  [[nodiscard]] const Silo& silo() const noexcept;

  /// Begins to serve, and tells the database where.
  void start() const;
  /// HOST:PORT, once it has started. The second is empty without `http`.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string http_address() const;

  /// Throws why it can serve no more, such as a kw::OwnershipError once another silo has taken its shard.
  /// It then abandons the silo. Call it about once a second, as an idle silo would not notice.
  void check() const;
  /// Finishes the calls under way, runs the messages that it has, commits, and gives up its shard.
  void close() const;

 private:
  std::unique_ptr<cluster::Server> state_;
};

}  // namespace kw
