// SQLite's handles, with kw::StoreError for every failure. One thread at a time uses a connection.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include <kernway/grains/errors.hpp>

struct sqlite3;
struct sqlite3_stmt;

namespace kw::detail::sqlite {

using Blob = std::span<const std::byte>;

inline Blob blob_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// Another connection held a lock for too long.
class BusyError : public StoreError {
 public:
  using StoreError::StoreError;
};

struct Release {
  void operator()(sqlite3* connection) const;
  void operator()(sqlite3_stmt* statement) const;
};

class Connection {
 public:
  static constexpr std::chrono::milliseconds usual_patience{5000};

  /// `file` is absolute, or empty for a temporary database. `name` is what messages call it.
  Connection(const std::filesystem::path& file, std::string name);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// How long a statement waits for another connection's lock.
  void set_patience(std::chrono::milliseconds patience) { patience_ = patience; }
  /// Any number of statements, without parameters.
  void execute(const std::string& sql);

  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_as_damaged(std::string_view what) const;

 private:
  friend class Statement;
  using Prepared = std::unordered_multimap<std::string, std::unique_ptr<sqlite3_stmt, Release>>;

  void check(int status) const;

  std::string name_;
  std::chrono::milliseconds patience_ = usual_patience;
  std::unique_ptr<sqlite3, Release> handle_;
  Prepared idle_;
};

/// Borrows a prepared statement from its connection. Parameters and columns both count from 0.
class Statement {
 public:
  Statement(Connection& connection, const std::string& sql);
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement();

  void bind(int place, std::int64_t value);
  /// Bytes and text are not copied, so they must last while the statement runs.
  void bind(int place, Blob value);
  void bind(int place, const std::string& text);
  void bind(int place, std::nullptr_t);

  /// Binds the first parameters.
  template <class... Values>
  Statement& with(const Values&... values) {
    int place = 0;
    (bind(place++, values), ...);
    return *this;
  }

  /// After the last row it is ready to run again.
  [[nodiscard]] bool next_row();
  /// For a statement that must give a row.
  Statement& only_row();
  /// Returns how many rows it changed.
  std::int64_t run();

  [[nodiscard]] bool is_null(int column) const;
  /// A value of another type counts as damage. Bytes last until the next row.
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] Blob blob(int column) const;
  [[nodiscard]] std::string text(int column) const;

  [[nodiscard]] Connection& connection() const { return connection_; }

 private:
  void expect_type(int column, int type) const;

  Connection& connection_;
  Connection::Prepared::node_type borrowed_;
  sqlite3_stmt* handle_ = nullptr;
};

/// Rolls back unless it is committed. One that reads may lie within another.
class Transaction {
 public:
  enum class Mode : std::uint8_t { read, write };

  Transaction(Connection& connection, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
  bool is_outermost_;
};

}  // namespace kw::detail::sqlite
