#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <kernway/grains/options.hpp>

#include "grains/store/owner_lock.hpp"
#include "grains/store/sqlite_connection.hpp"

namespace kw::detail::sqlite {

/// A store's file that this process has taken under a new epoch, with a connection for writing and one for
/// reading.
class OwnedFile {
 public:
  /// Makes the store if there is none. A file that it refuses stays as it was.
  explicit OwnedFile(const StoreOptions& options);

  [[nodiscard]] Connection& writer() { return *writer_; }
  [[nodiscard]] Connection& reader() { return *reader_; }

  /// Throws kw::OwnershipError if the connection sees a later epoch.
  void check_epoch(Connection& connection) const;
  /// Throws kw::StoreError if the path no longer leads to the file, so that nobody would find what is
  /// committed.
  void check_place();

  /// These three use the writer, between its transactions, and ignore failures: the log keeps what it has.
  void after_commit();
  void after_failure();
  /// For when no read is under way and is_log_overdue(). Reads that overlap every commit keep the log from
  /// ever starting again.
  void catch_up();
  /// Any thread may ask.
  [[nodiscard]] bool is_log_overdue() const { return is_log_overdue_; }

 private:
  /// False if the owner lives and may stay.
  bool try_to_own(const std::filesystem::path& file, WhenOwned when_owned);
  bool move_log_to_database(int mode);

  /// First, so that it outlasts the connections.
  std::optional<OwnerLock> lock_;
  std::optional<Connection> writer_;
  std::optional<Connection> reader_;
  std::int64_t epoch_ = 0;
  int log_pages_ = 0;
  std::atomic<bool> is_log_overdue_ = false;
};

/// Empty, and with no file until it outgrows its cache.
void set_up_temporary_database(Connection& connection);

}  // namespace kw::detail::sqlite
