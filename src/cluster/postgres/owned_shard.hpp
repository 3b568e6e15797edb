#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "cluster/postgres/connection.hpp"
#include "platform/thread.hpp"

namespace kw::cluster::postgres {

/// A shard that this process has taken under a new epoch, with a session for writing and one for reading.
/// Each holds an advisory lock, by which others see that the owner lives and find the sessions to end.
/// Any thread may use it.
class OwnedShard {
 public:
  using Work = std::function<void(Connection&)>;

  OwnedShard(const ShardAddress& address, const StoreOptions& options);
  OwnedShard(const OwnedShard&) = delete;
  OwnedShard& operator=(const OwnedShard&) = delete;
  ~OwnedShard();

  /// Of its row in kernway.shards.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  /// When it was taken.
  [[nodiscard]] Stamp clock() const { return clock_; }

  /// Each is one transaction, and throws kw::OwnershipError if the shard has another owner. A read may start
  /// another.
  void read(const Work& work);
  void write(const Work& work);

 private:
  struct Session {
    Connection connection;
    std::uint64_t lock = 0;
    std::recursive_mutex mutex;
  };

  void find_or_add(const ShardAddress& address);
  void take(const StoreOptions& options);
  bool try_to_take(std::uint64_t last_epoch);

  void reconnect(Session& session);
  void check_owner(Connection& connection);
  /// Until the transaction ends, nobody can take the shard. Returns the count of commits with this one.
  std::uint64_t lock_row(Connection& connection);
  void transact(Session& session, const Work& work);

  /// Holds the lock again soon after the database restarts, and has replaced rows cleared away.
  void keep_up();
  void vacuum_if_due();

  Session writer_;
  Session reader_;
  bool is_reading_ = false;
  std::uint64_t id_ = 0;
  std::uint64_t epoch_ = 0;
  Stamp clock_;
  std::atomic<std::uint64_t> commits_ = 0;
  std::atomic<bool> is_lost_ = false;

  /// Open only while it works.
  Connection vacuum_;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::uint64_t bytes_at_last_vacuum_ = 0;

  std::mutex closing_mutex_;
  std::condition_variable closing_;
  bool is_closing_ = false;
  platform::Thread keeper_;
};

}  // namespace kw::cluster::postgres
