#include "cluster/postgres/owned_shard.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <thread>

#include <fmt/format.h>

#include "cluster/postgres/format.hpp"

namespace kw::cluster::postgres {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds store_patience = 30s;
constexpr std::chrono::milliseconds keeper_interval = 100ms;
constexpr std::chrono::milliseconds waiting_interval = 25ms;
/// A restart of the database drops a living owner's lock, so one that has not closed gets this long to
/// return.
constexpr std::chrono::seconds owners_grace = 1s;
/// Autovacuum comes once a minute, and by then a busy shard has replaced gigabytes.
constexpr std::uint64_t bytes_between_vacuums = 128 << 20;

Connection connection_to(const ShardAddress& address) {
  return {address.database,
          fmt::format("the store of shard {} of the cluster {:?}", address.shard, address.cluster),
          store_patience};
}

/// Random, so that it is nobody else's in the database. The next number is the reader's. Never 0.
std::uint64_t new_lock() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t{1} << 61U)(random) * 2;
}

std::string this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("process {} on {}", ::getpid(), host.data());
}

void end_sessions_holding(Connection& connection, std::uint64_t first_lock, std::uint64_t last_lock) {
  connection.query(
      "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND "
      "granted "
      "AND mode = 'ExclusiveLock' AND (classid::bigint << 32 | objid::bigint) BETWEEN $1 AND $2 "
      "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
      {first_lock, last_lock});
}

}  // namespace

OwnedShard::OwnedShard(const ShardAddress& address, const StoreOptions& options)
    : writer_{connection_to(address), new_lock()},
      reader_{connection_to(address), writer_.lock + 1},
      vacuum_(connection_to(address)) {
  reconnect(writer_);
  find_or_add(address);
  take(options);
  keeper_ = platform::Thread([this] { keep_up(); });
}

OwnedShard::~OwnedShard() {
  {
    const std::scoped_lock guard(closing_mutex_);
    is_closing_ = true;
  }
  closing_.notify_all();
  keeper_.join();
  try {
    if (!writer_.connection.is_open()) reconnect(writer_);
    writer_.connection.query_with_patience(
        5s, "UPDATE kernway.shards SET owner = '', endpoint = '', lock = 0 WHERE id = $1 AND lock = $2",
        {id_, writer_.lock});
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): the shard is then as free as a dead owner's.
  }
}

void OwnedShard::find_or_add(const ShardAddress& address) {
  Connection& connection = writer_.connection;
  if (address.shard >= address.shards)
    connection.fail(fmt::format("{} shards are numbered from 0, so there is no such shard", address.shards));
  if (!has_tables(connection)) create_tables(connection);
  connection.send("INSERT INTO kernway.clusters VALUES ($1, $2) ON CONFLICT DO NOTHING",
                  {address.cluster, address.shards});
  const std::uint64_t shards =
      connection.query("SELECT shards FROM kernway.clusters WHERE name = $1", {address.cluster}).number(0, 0);
  if (shards != address.shards) {
    connection.fail(fmt::format("the cluster has {} shards, not {}, and that number cannot change", shards,
                                address.shards));
  }
  // ON CONFLICT alone would wait for a frozen owner's transaction.
  connection.send(
      "INSERT INTO kernway.shards (cluster, shard) SELECT $1, $2 WHERE NOT EXISTS "
      "(SELECT FROM kernway.shards WHERE cluster = $1 AND shard = $2) ON CONFLICT DO NOTHING",
      {address.cluster, address.shard});
  id_ = connection
            .query("SELECT id FROM kernway.shards WHERE cluster = $1 AND shard = $2",
                   {address.cluster, address.shard})
            .number(0, 0);
}

void OwnedShard::take(const StoreOptions& options) {
  Connection& connection = writer_.connection;
  const auto start = std::chrono::steady_clock::now();
  auto last_doubt = start;
  std::uint64_t last_epoch = 0;
  for (;; std::this_thread::sleep_for(waiting_interval)) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_late = now - start >= options.owner_timeout;
    try {
      if (!connection.is_open()) {
        reconnect(writer_);
        last_doubt = std::chrono::steady_clock::now();
      }
      const Rows row = connection.query(
          "SELECT epoch, lock, owner, lock <> 0 AND NOT pg_try_advisory_xact_lock_shared(lock) "
          "FROM kernway.shards WHERE id = $1",
          {id_});
      if (row.size() == 0) connection.fail("the cluster was deleted");
      // It is this silo's own if the answer to its last try was lost.
      const std::uint64_t lock = row.number(0, 1) == writer_.lock ? 0 : row.number(0, 1);
      const bool is_alive = row.number(0, 3) != 0;
      if (std::exchange(last_epoch, row.number(0, 0)) != row.number(0, 0) || is_alive) last_doubt = now;
      if (options.when_owned != WhenOwned::take_over && lock != 0 && now - last_doubt < owners_grace) {
        if (!is_alive) continue;
        const std::string owned = fmt::format("another silo ({}) owns {}", row.text(0, 2), connection.name());
        if (options.when_owned == WhenOwned::refuse) throw OwnershipError(owned);
        if (!is_late) continue;
        throw OwnershipError(fmt::format("{}, and did not close within the owner_timeout of {:g} s", owned,
                                         std::chrono::duration<double>(options.owner_timeout).count()));
      }
      try {
        if (!try_to_take(last_epoch)) continue;
      } catch (const LockedError&) {
        if (is_late && now - start >= store_patience) throw;
        if (lock != 0) end_sessions_holding(connection, lock, lock + 1);
        // At once, or a living owner would be back in its next transaction.
        if (!try_to_take(last_epoch)) continue;
      }
      try {
        // A frozen reader's snapshot would keep every replaced row of the database.
        if (lock != 0) end_sessions_holding(connection, lock, lock + 1);
      } catch (const StoreError&) {  // NOLINT(*-empty-catch): they cannot harm the shard.
      }
      return;
    } catch (const LockedError&) {
      if (is_late && now - start >= store_patience) throw;
    } catch (const DatabaseDownError&) {
      if (is_late || options.when_owned != WhenOwned::wait) throw;
    }
  }
}

bool OwnedShard::try_to_take(std::uint64_t last_epoch) {
  // Outside a transaction, so that this silo holds up no other if it freezes.
  writer_.connection.send("SELECT set_config('lock_timeout', '250ms', true)");
  const Rows taken = writer_.connection.query(
      "UPDATE kernway.shards SET epoch = epoch + 1, lock = $3, owner = $4, endpoint = '' "
      "WHERE id = $1 AND epoch = $2 RETURNING epoch, clock, commits",
      {id_, last_epoch, writer_.lock, this_process()});
  if (taken.size() == 0) return false;
  epoch_ = taken.number(0, 0);
  clock_.bits = taken.number(0, 1);
  commits_ = taken.number(0, 2);
  return true;
}

void OwnedShard::reconnect(Session& session) {
  Connection& connection = session.connection;
  connection.open();
  try {
    // The server may not know yet that the last connection is gone, and be in the middle of its transaction.
    end_sessions_holding(connection, session.lock, session.lock);
    connection.query("SELECT pg_advisory_lock($1)", {session.lock});
  } catch (...) {
    connection.close();
    throw;
  }
}

void OwnedShard::check_owner(Connection& connection) {
  const std::uint64_t known_commits = commits_;
  const Rows row = connection.query("SELECT epoch, lock, commits FROM kernway.shards WHERE id = $1", {id_});
  if (row.size() == 1 && row.number(0, 1) == writer_.lock && row.number(0, 2) >= known_commits) return;
  is_lost_ = true;
  if (row.size() == 0) throw OwnershipError(fmt::format("{} was deleted", connection.name()));
  if (row.number(0, 0) > epoch_) {
    throw OwnershipError(fmt::format("another silo has taken over {}: its epoch is {}, and this silo's is {}",
                                     connection.name(), row.number(0, 0), epoch_));
  }
  // A checkpoint holds only changes, so the next would not make a whole with what is there.
  throw OwnershipError(
      fmt::format("{} has lost commits of this silo, as after a restore or a failover to a "
                  "replica that was behind; start the silo again",
                  connection.name()));
}

std::uint64_t OwnedShard::lock_row(Connection& connection) {
  // An old owner neither waits for the new one's lock on the row, nor takes it.
  const Rows row = connection.query(
      "UPDATE kernway.shards SET commits = commits + 1 WHERE id = $1 AND lock = $2 AND commits >= $3 "
      "RETURNING commits",
      {id_, writer_.lock, commits_.load()});
  if (row.size() == 1) return row.number(0, 0);
  check_owner(connection);
  connection.fail_as_damaged("its row in kernway.shards cannot be updated");
}

void OwnedShard::transact(Session& session, const Work& work) {
  Connection& connection = session.connection;
  const bool writes = &session == &writer_;
  if (!connection.is_open()) reconnect(session);
  try {
    connection.send(writes ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    std::uint64_t commits = 0;
    if (writes) {
      commits = lock_row(connection);
    } else {
      check_owner(connection);
    }
    work(connection);
    connection.query("COMMIT");
    if (writes) commits_ = commits;
  } catch (const DatabaseDownError&) {
    connection.close();
    // It may be a new owner that has ended the session.
    try {
      reconnect(session);
      check_owner(connection);
    } catch (const OwnershipError&) {
      throw;
    } catch (const StoreError&) {  // NOLINT(*-empty-catch): the first failure is the one to report.
    }
    throw;
  } catch (...) {
    connection.roll_back();
    throw;
  }
}

void OwnedShard::read(const Work& work) {
  const std::scoped_lock guard(reader_.mutex);
  if (std::exchange(is_reading_, true)) return work(reader_.connection);
  try {
    transact(reader_, work);
  } catch (...) {
    is_reading_ = false;
    throw;
  }
  is_reading_ = false;
}

void OwnedShard::write(const Work& work) {
  const std::scoped_lock guard(writer_.mutex);
  transact(writer_, work);
  bytes_written_ = writer_.connection.bytes_sent();
}

void OwnedShard::keep_up() {
  std::unique_lock closing(closing_mutex_);
  while (!closing_.wait_for(closing, keeper_interval, [&] { return is_closing_ || is_lost_; })) {
    closing.unlock();
    try {
      if (const std::unique_lock idle(writer_.mutex, std::try_to_lock);
          idle && !writer_.connection.is_open()) {
        reconnect(writer_);
        check_owner(writer_.connection);
      }
      vacuum_if_due();
    } catch (const std::exception&) {  // NOLINT(*-empty-catch): the next call of the store reports it.
    }
    closing.lock();
  }
}

void OwnedShard::vacuum_if_due() {
  if (vacuum_.is_busy()) return;
  vacuum_.close();
  if (bytes_written_ - bytes_at_last_vacuum_ < bytes_between_vacuums) return;
  bytes_at_last_vacuum_ = bytes_written_;
  vacuum_.open();
  vacuum_.start(vacuum_statement);
}

}  // namespace kw::cluster::postgres
