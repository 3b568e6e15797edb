#include "grains/store/sqlite_file.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include <fmt/format.h>

#include "grains/store/sqlite_format.hpp"

namespace kw::detail::sqlite {
namespace {

/// Larger pages speed up large checkpoints, and slow down those that change few grains on each page.
constexpr int page_bytes = 8192;
constexpr int cache_kib = 4096;
/// The log moves into the database at the first size, and reads give way to that at the second.
constexpr int usual_log_pages = (4 << 20) / page_bytes;
constexpr int long_log_pages = (32 << 20) / page_bytes;
constexpr std::chrono::milliseconds owner_poll_interval{5};

void configure(Connection& connection) {
  connection.execute(
      fmt::format("PRAGMA page_size = {}; PRAGMA cache_size = -{}; PRAGMA secure_delete = OFF;"
                  "PRAGMA temp_store = FILE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
                  page_bytes, cache_kib));
}

/// Absolute, so that SQLite reads no special meaning into it. Refuses what SQLite would take in the wrong way
/// or explain poorly.
std::filesystem::path usable_path(const std::filesystem::path& given, const std::string& name) {
  const auto refuse = [&](const std::string& cause) {
    throw StoreError(fmt::format("cannot use {}: {}", name, cause));
  };
  if (given.empty()) throw StoreError("StoreOptions::file is empty; it must name the store's file");
  if (given.native().find('\0') != std::string::npos)
    throw StoreError("StoreOptions::file holds a zero byte");
  std::error_code error;
  std::filesystem::path file = std::filesystem::absolute(given, error);
  if (error) refuse(error.message());
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) {
    if (errno != ENOENT) refuse(system_message());
    if (!std::filesystem::is_directory(file.parent_path(), error))
      refuse(fmt::format("the folder '{}' does not exist", file.parent_path().string()));
    return file;
  }
  if (S_ISDIR(status.st_mode)) refuse("it is a folder");
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
  if ((status.st_mode & 0222U) == 0) refuse("the file is read-only");
  if (::faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) != 0)
    refuse(fmt::format("the file is read-only or unreadable ({})", system_message()));
  // SQLite takes a file of one byte for an empty one.
  if (status.st_size == 1) refuse("the file is not an SQLite database");
  return file;
}

void leave_log_on_close(Connection& connection, bool leaves) {
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leaves ? 1 : 0, nullptr);
}

}  // namespace

OwnedFile::OwnedFile(const StoreOptions& options) {
  const std::string name = fmt::format("the store '{}'", options.file.string());
  writer_.emplace(usable_path(options.file, name), name);
  // SQLite has followed the symbolic links.
  const std::filesystem::path file = sqlite3_db_filename(writer_->handle(), "main");
  // Closing would otherwise move the log of a refused database into it.
  leave_log_on_close(*writer_, ::access((file.native() + "-wal").c_str(), F_OK) == 0);

  const auto start = std::chrono::steady_clock::now();
  const auto waited = [&] { return std::chrono::steady_clock::now() - start; };
  for (;; std::this_thread::sleep_for(owner_poll_interval)) {
    try {
      if (try_to_own(file, options.when_owned)) break;
    } catch (const BusyError&) {
      if (waited() >= std::max<std::chrono::nanoseconds>(options.owner_timeout, Connection::usual_patience))
        throw;
      continue;
    }
    if (options.when_owned == WhenOwned::refuse)
      throw OwnershipError(fmt::format("another silo owns {}", name));
    if (waited() >= options.owner_timeout) {
      throw OwnershipError(
          fmt::format("another silo owns {}, and did not close within the owner_timeout of {:g} s", name,
                      std::chrono::duration<double>(options.owner_timeout).count()));
    }
  }

  leave_log_on_close(*writer_, false);
  writer_->execute(fmt::format("PRAGMA journal_size_limit = {}", long_log_pages * page_bytes));
  const auto note_length = [](void* pages, sqlite3*, const char*, int length) {
    *static_cast<int*>(pages) = length;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer_->handle(), note_length, &log_pages_);
  configure(reader_.emplace(file, name));
}

bool OwnedFile::try_to_own(const std::filesystem::path& file, WhenOwned when_owned) {
  Connection& connection = *writer_;
  const bool exists = holds_store(connection);
  const std::int64_t seen_epoch = exists ? read_epoch(connection) : 0;
  if (!lock_) lock_.emplace(file);
  const auto must_yield = [&](std::int64_t epoch) {
    return when_owned != WhenOwned::take_over && lock_->is_held(epoch);
  };
  // Those who wait take no lock that the owner needs.
  if (must_yield(seen_epoch)) return false;

  configure(connection);
  if (Statement(connection, "PRAGMA journal_mode = WAL").only_row().text(0) != "wal")
    connection.fail("its file system does not support SQLite's write-ahead log");
  Transaction writing(connection, Transaction::Mode::write);
  if (!holds_store(connection)) create_store(connection);
  const std::int64_t last_epoch = read_epoch(connection);
  if (must_yield(last_epoch)) return false;
  epoch_ = last_epoch + 1;
  lock_->hold(epoch_);
  Statement(connection, "UPDATE silo SET epoch = ?").with(epoch_).run();
  writing.commit();
  return true;
}

void OwnedFile::check_epoch(Connection& connection) const {
  const std::int64_t epoch = read_epoch(connection);
  if (epoch == epoch_) return;
  throw OwnershipError(fmt::format("another silo has taken over {}: its epoch is {}, and this silo's is {}",
                                   connection.name(), epoch, epoch_));
}

void OwnedFile::check_place() {
  int has_moved = 0;
  sqlite3_file_control(writer_->handle(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  if (has_moved != 0) writer_->fail("the file was deleted, moved or replaced while it was open");
}

void OwnedFile::after_commit() {
  if (log_pages_ < usual_log_pages) return;
  is_log_overdue_ = !move_log_to_database(SQLITE_CHECKPOINT_RESTART) && log_pages_ >= long_log_pages;
}

// What a failed transaction wrote still takes up room, on a disk that is probably full.
void OwnedFile::after_failure() { move_log_to_database(SQLITE_CHECKPOINT_TRUNCATE); }

void OwnedFile::catch_up() {
  if (is_log_overdue_.exchange(false)) move_log_to_database(SQLITE_CHECKPOINT_RESTART);
}

bool OwnedFile::move_log_to_database(int mode) {
  writer_->set_patience({});
  const int status = sqlite3_wal_checkpoint_v2(writer_->handle(), "main", mode, nullptr, nullptr);
  writer_->set_patience(Connection::usual_patience);
  return status == SQLITE_OK;
}

void set_up_temporary_database(Connection& connection) {
  configure(connection);
  // It keeps its journal, so that a commit that meets a full disk changes nothing.
  connection.execute("PRAGMA synchronous = OFF");
  Transaction writing(connection, Transaction::Mode::write);
  create_store(connection);
  writing.commit();
}

}  // namespace kw::detail::sqlite
