// libpq's handles, with kw::StoreError for every failure. Values travel in binary, and statements go ahead of
// their results. One thread at a time uses a connection.
#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cluster/postgres/postgres.hpp"

struct pg_conn;
struct pg_result;

namespace kw::cluster::postgres {

using Blob = std::span<const std::byte>;

inline Blob blob_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::array<std::byte, 8> big_endian(std::uint64_t number);
std::uint64_t from_big_endian(Blob bytes);

/// Another session held a lock for too long.
class LockedError : public DatabaseDownError {
 public:
  using DatabaseDownError::DatabaseDownError;
};

/// The server's numbers for them.
enum class SqlType : std::uint16_t { bytea = 17, bigint = 20, text = 25, byteas = 1001, bigints = 1016 };

/// Of bytea or of bigint.
class Array {
 public:
  explicit Array(SqlType element = SqlType::bytea);

  void add(Blob element);
  [[nodiscard]] bool is_empty() const { return count_ == 0; }
  [[nodiscard]] SqlType type() const {
    return element_ == SqlType::bytea ? SqlType::byteas : SqlType::bigints;
  }
  [[nodiscard]] Blob bytes() const { return blob_of(bytes_); }

 private:
  SqlType element_;
  std::uint32_t count_ = 0;
  std::string bytes_;
};

/// It copies only numbers, which all become a bigint with the same bits.
class Parameter {
 public:
  // NOLINTBEGIN(*-explicit-*): a statement's parameters are a braced list of values.
  Parameter(std::integral auto number) : number_(big_endian(static_cast<std::uint64_t>(number))) {}
  Parameter(Blob bytes) : type_(SqlType::bytea), bytes_(bytes) {}
  Parameter(const std::string& text) : type_(SqlType::text), bytes_(blob_of(text)) {}
  Parameter(const Array& array) : type_(array.type()), bytes_(array.bytes()) {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] SqlType type() const { return type_; }
  [[nodiscard]] Blob bytes() const { return type_ == SqlType::bigint ? number_ : bytes_; }

 private:
  SqlType type_ = SqlType::bigint;
  std::array<std::byte, 8> number_{};
  Blob bytes_;
};

using Parameters = std::initializer_list<Parameter>;

struct Release {
  void operator()(pg_conn* connection) const;
  void operator()(pg_result* result) const;
};

/// Rows and columns count from 0. NULL reads as 0, or as no bytes.
class Rows {
 public:
  explicit Rows(pg_result* result = nullptr) : result_(result) {}

  [[nodiscard]] int size() const;
  /// They last as long as the rows, even if those are moved.
  [[nodiscard]] Blob blob(int row, int column) const;
  [[nodiscard]] std::string text(int row, int column) const;
  /// Of a boolean too.
  [[nodiscard]] std::uint64_t number(int row, int column) const { return from_big_endian(blob(row, column)); }

  [[nodiscard]] pg_result* handle() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, Release> result_;
};

class Connection {
 public:
  /// It starts closed. `name` is what messages call it. Throws kw::Error if `database` is no connection
  /// string.
  /// `patience` is how long the server may be silent.
  Connection(const std::string& database, std::string name, std::chrono::seconds patience);

  /// Closes it first.
  void open();
  /// Whatever throws DatabaseDownError, apart from a LockedError, has closed it too.
  void close();
  /// False once the server has hung up. It does not wait.
  [[nodiscard]] bool is_open();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

  /// Its failure comes out of the next query. The server remembers each statement that has parameters.
  void send(const std::string& sql, Parameters parameters = {});
  /// Outside a transaction, it commits together with what was sent before it.
  Rows query(const std::string& sql, Parameters parameters = {});
  Rows query_with_patience(std::chrono::seconds patience, const std::string& sql, Parameters parameters);
  /// Ends a transaction, if there is one, or else closes the connection.
  void roll_back() noexcept;

  /// For a long statement, whose outcome is of no interest, as the last use of the connection.
  void start(const std::string& sql);
  [[nodiscard]] bool is_busy();

  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_as_damaged(std::string_view what) const;

 private:
  void connect();
  void check(int status);
  void wait_for(short events);
  void flush();
  Rows next_result();
  /// Of the last statement.
  Rows collect_results();
  [[noreturn]] void fail_as_down(std::string cause);
  [[noreturn]] void fail_with(const Rows& failure);

  std::string database_;
  std::string name_;
  std::chrono::seconds patience_;
  std::unique_ptr<pg_conn, Release> handle_;
  /// The server's name for each statement.
  std::map<std::string, std::string> prepared_;
  std::uint64_t prepared_count_ = 0;
  /// For each result to come, the statement that it prepares, if any.
  std::deque<std::string> awaited_;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace kw::cluster::postgres
