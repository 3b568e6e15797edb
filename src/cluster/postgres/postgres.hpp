// A cluster's database: where each shard is, and what it has stored. Every call may throw kw::StoreError,
// whose text never holds a password, and opens a new connection if the last one was lost.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <kernway/grains/errors.hpp>

#include "grains/store/store.hpp"

namespace kw::cluster {

/// The database is not there just now, or is starting. Any other kw::StoreError is unlikely to pass.
class DatabaseDownError : public StoreError {
 public:
  using StoreError::StoreError;
};

struct ShardOwner {
  /// HOST:PORT. Empty until an owner announces one, and after it closes. A dead owner's stays.
  std::string endpoint;
  std::uint64_t epoch = 0;
};

/// It only reads, and connects at its first call. Any thread may use it.
class Directory {
 public:
  virtual ~Directory() = default;

  /// Empty until the cluster's first silo has come.
  virtual std::optional<std::uint32_t> shard_count() = 0;
  /// Without those that nobody has ever owned.
  virtual std::map<std::uint32_t, ShardOwner> owners_of(std::span<const std::uint32_t> shards) = 0;
};

/// Throws kw::Error if `database` is no connection string.
std::unique_ptr<Directory> open_directory(const std::string& database, const std::string& cluster);

struct ShardAddress {
  std::string database;
  std::string cluster;
  std::uint32_t shard = 0;
  std::uint32_t shards = 1;
};

/// Destroying it frees the shard, and withdraws its endpoint.
class ShardStore : public detail::Store {
 public:
  [[nodiscard]] virtual std::uint64_t epoch() const = 0;
  /// Throws kw::OwnershipError if the shard has a later epoch.
  virtual void announce(const std::string& endpoint) = 0;
};

/// Makes the tables, and the cluster, if they are not there. Of the options, `when_owned` and `owner_timeout`
/// count.
std::unique_ptr<ShardStore> open_shard_store(const ShardAddress& address, const StoreOptions& options);

}  // namespace kw::cluster
