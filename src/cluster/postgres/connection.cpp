#include "cluster/postgres/connection.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "platform/descriptor.hpp"

namespace kw::cluster::postgres {
namespace {

constexpr int in_binary = 1;
constexpr std::size_t array_count_offset = 12;

// Whatever the server's or the role's defaults are. Statistics lag far behind these tables, so the planner is
// left no choice but their keys. The join skips what an older server does not have.
constexpr const char* session_settings = R"(
SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
  ('search_path', 'pg_catalog'), ('synchronous_commit', 'on'), ('default_transaction_isolation', 'read committed'),
  ('statement_timeout', '0'), ('transaction_timeout', '0'), ('lock_timeout', '10s'),
  ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
  ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
  ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_sort', 'off'), ('jit', 'off'),
  ('max_parallel_workers_per_gather', '0'), ('plan_cache_mode', 'force_generic_plan')
) AS settings (name, wanted) USING (name) WHERE setting <> 'remote_apply')";

std::string in_one_line(const char* message) {
  std::string line;
  for (const char letter : std::string_view(message != nullptr ? message : "")) {
    const bool is_blank = letter == ' ' || letter == '\n' || letter == '\t';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : letter;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

/// libpq's own complaints quote the string, and so might quote a password. So do its later ones about a host,
/// a port or a database that is really the rest of a password with a bare '@' or '/'.
std::string checked_connection_string(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(text.c_str(), nullptr), PQconninfoFree);
  const bool is_uri = text.starts_with("postgresql://") || text.starts_with("postgres://");
  bool is_sound = options && !text.empty() && text.find('\0') == std::string::npos;
  for (const PQconninfoOption* option = options.get(); is_sound && option->keyword != nullptr; ++option) {
    const std::string_view keyword = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (keyword == "port") is_sound = value.find_first_not_of("0123456789, ") == std::string_view::npos;
    if (is_uri && !value.starts_with('/') && (keyword == "host" || keyword == "dbname"))
      is_sound = value.find('@') == std::string_view::npos;
  }
  if (is_sound) return text;
  throw Error(
      "the database is not a PostgreSQL connection string, such as \"host=db user=kernway dbname=grains\" or "
      "\"postgresql://kernway@db/grains\"; in a URI, write a password's '@', '/' and '%' as %40, %2F and "
      "%25");
}

void append_int32(std::string& bytes, std::uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(big_endian(number).data()) + 4, 4);
}

}  // namespace

std::array<std::byte, 8> big_endian(std::uint64_t number) {
  std::array<std::byte, 8> bytes{};
  for (std::size_t i = bytes.size(); i-- > 0; number >>= 8U) bytes[i] = static_cast<std::byte>(number);
  return bytes;
}

std::uint64_t from_big_endian(Blob bytes) {
  std::uint64_t number = 0;
  for (const std::byte byte : bytes) number = number << 8U | std::to_integer<std::uint64_t>(byte);
  return number;
}

Array::Array(SqlType element) : element_(element) {
  // The dimensions, whether it has a NULL, the element's type, the count, and the first index.
  for (const unsigned field : {1U, 0U, static_cast<unsigned>(element), 0U, 1U}) append_int32(bytes_, field);
}

void Array::add(Blob element) {
  append_int32(bytes_, element.size());
  bytes_.append(reinterpret_cast<const char*>(element.data()), element.size());
  std::memcpy(&bytes_[array_count_offset], big_endian(++count_).data() + 4, 4);
}

void Release::operator()(pg_conn* connection) const { PQfinish(connection); }
void Release::operator()(pg_result* result) const { PQclear(result); }

int Rows::size() const { return PQntuples(handle()); }

Blob Rows::blob(int row, int column) const {
  return {reinterpret_cast<const std::byte*>(PQgetvalue(handle(), row, column)),
          static_cast<std::size_t>(PQgetlength(handle(), row, column))};
}

std::string Rows::text(int row, int column) const {
  const Blob bytes = blob(row, column);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Connection::Connection(const std::string& database, std::string name, std::chrono::seconds patience)
    : database_(checked_connection_string(database)), name_(std::move(name)), patience_(patience) {}

void Connection::connect() {
  // The user's string overrides what comes before it.
  const std::array<const char*, 9> keywords{
      "connect_timeout",  "keepalives_idle",  "keepalives_interval",
      "keepalives_count", "tcp_user_timeout", "fallback_application_name",
      "dbname",           "client_encoding"};
  const std::array<const char*, 9> values{"5", "10", "5", "3", "30000", "kernway", database_.c_str(), "UTF8"};
  // libpq gives no code for a failure to connect. A refusal is one that repeats while the server is up.
  for (int attempt = 0;; ++attempt) {
    const auto began = std::chrono::steady_clock::now();
    handle_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
    if (PQstatus(handle_.get()) == CONNECTION_OK) return;
    const std::string cause = in_one_line(PQerrorMessage(handle_.get()));
    handle_.reset();
    const bool has_timed_out = std::chrono::steady_clock::now() - began > std::chrono::seconds(2);
    const bool is_full =
        cause.find("too many") != std::string::npos || cause.find("connection slots") != std::string::npos;
    if (has_timed_out || is_full) fail_as_down(cause);
    const PGPing answer = PQpingParams(keywords.data(), values.data(), 1);
    if (answer == PQPING_REJECT || answer == PQPING_NO_RESPONSE) fail_as_down(cause);
    if (attempt > 0) fail(cause);
  }
}

void Connection::open() {
  close();
  connect();
  PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  check(PQsetnonblocking(handle_.get(), 1) == 0 ? PQenterPipelineMode(handle_.get()) : 0);
  try {
    query(session_settings);
  } catch (...) {
    close();
    throw;
  }
}

void Connection::close() {
  handle_.reset();
  prepared_.clear();
  awaited_.clear();
}

bool Connection::is_open() {
  // A server that hangs up says why first.
  for (int read = 0; read < 2 && handle_; ++read) {
    if (PQconsumeInput(handle_.get()) == 0) close();
  }
  return handle_ != nullptr;
}

void Connection::send(const std::string& sql, Parameters parameters) {
  if (!handle_) fail_as_down("the connection was lost");
  if (parameters.size() == 0) {
    check(PQsendQueryParams(handle_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, in_binary));
    awaited_.emplace_back();
    return;
  }
  const int count = static_cast<int>(parameters.size());
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  const std::vector<int> formats(parameters.size(), in_binary);
  std::size_t bytes = 0;
  for (const Parameter& parameter : parameters) {
    const Blob value = parameter.bytes();
    if (value.size() >= 1'000'000'000) fail(fmt::format("a value of {} bytes is too large", value.size()));
    types.push_back(static_cast<Oid>(parameter.type()));
    values.push_back(value.empty() ? "" : reinterpret_cast<const char*>(value.data()));
    lengths.push_back(static_cast<int>(value.size()));
    bytes += value.size();
  }
  std::string& statement = prepared_[sql];
  if (statement.empty()) {
    statement = std::to_string(++prepared_count_);
    check(PQsendPrepare(handle_.get(), statement.c_str(), sql.c_str(), count, types.data()));
    awaited_.push_back(sql);
  }
  check(PQsendQueryPrepared(handle_.get(), statement.c_str(), count, values.data(), lengths.data(),
                            formats.data(), in_binary));
  awaited_.emplace_back();
  bytes_sent_ += bytes;
  // libpq would otherwise hold all that the server has not yet read.
  if (bytes > 1024 || awaited_.size() % 256 == 0) flush();
}

Rows Connection::query(const std::string& sql, Parameters parameters) {
  send(sql, parameters);
  return collect_results();
}

Rows Connection::query_with_patience(std::chrono::seconds patience, const std::string& sql,
                                     Parameters parameters) {
  const std::chrono::seconds usual = std::exchange(patience_, patience);
  try {
    Rows rows = query(sql, parameters);
    patience_ = usual;
    return rows;
  } catch (...) {
    patience_ = usual;
    throw;
  }
}

Rows Connection::collect_results() {
  check(PQpipelineSync(handle_.get()));
  flush();
  Rows last;
  Rows failure;
  for (; !awaited_.empty(); awaited_.pop_front()) {
    last = next_result();
    const ExecStatusType status = PQresultStatus(last.handle());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) prepared_.erase(awaited_.front());
    if (status == PGRES_FATAL_ERROR && failure.handle() == nullptr) failure = std::exchange(last, Rows());
    // Each statement's results end with a null.
    while (next_result().handle() != nullptr) {
    }
  }
  // The commit that ends statements outside a transaction may fail too.
  if (const Rows end = next_result(); PQresultStatus(end.handle()) != PGRES_PIPELINE_SYNC)
    fail_as_down(in_one_line(PQerrorMessage(handle_.get())));
  if (failure.handle() != nullptr) fail_with(failure);
  return last;
}

void Connection::roll_back() noexcept {
  try {
    if (!awaited_.empty()) collect_results();
    if (handle_) query("ROLLBACK");
  } catch (...) {
    close();
  }
}

void Connection::start(const std::string& sql) {
  send(sql);
  check(PQpipelineSync(handle_.get()));
  flush();
}

bool Connection::is_busy() { return is_open() && PQisBusy(handle_.get()) != 0; }

void Connection::check(int status) {
  if (status != 1) fail_as_down(in_one_line(PQerrorMessage(handle_.get())));
}

void Connection::wait_for(short events) {
  pollfd socket{PQsocket(handle_.get()), events, 0};
  if (socket.fd < 0) check(0);
  // In steps, so that signals do not prolong it and the time that this process was stopped does not count.
  constexpr std::chrono::milliseconds step{500};
  for (std::chrono::nanoseconds waited{}; waited < patience_;) {
    const auto began = std::chrono::steady_clock::now();
    const int ready = ::poll(&socket, 1, static_cast<int>(step.count()));
    if (ready > 0) return check(PQconsumeInput(handle_.get()));
    if (ready < 0 && errno != EINTR) fail_as_down(system_message());
    waited += std::min<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - began, step);
  }
  fail_as_down(fmt::format("the server has not answered for {} s", patience_.count()));
}

void Connection::flush() {
  while (const int status = PQflush(handle_.get())) {
    check(status);
    wait_for(POLLIN | POLLOUT);
  }
}

Rows Connection::next_result() {
  while (PQisBusy(handle_.get()) != 0) wait_for(POLLIN);
  if (PQstatus(handle_.get()) != CONNECTION_OK) check(0);
  return Rows(PQgetResult(handle_.get()));
}

void Connection::fail_with(const Rows& failure) {
  const std::string code = in_one_line(PQresultErrorField(failure.handle(), PG_DIAG_SQLSTATE));
  const std::string cause = in_one_line(PQresultErrorField(failure.handle(), PG_DIAG_MESSAGE_PRIMARY));
  if (code.empty()) fail_as_down(in_one_line(PQresultErrorMessage(failure.handle())));
  // A lost connection, an operator's intervention, or a standby that may yet be promoted.
  if (code.starts_with("08") || code.starts_with("57") || code == "25006") fail_as_down(cause);
  if (code == "55P03")
    throw LockedError(fmt::format("cannot use {} just now: another session holds a lock on it", name_));
  if (code == "42501") fail(fmt::format("its database role lacks a right: {}", cause));
  fail(cause);
}

void Connection::fail_as_down(std::string cause) {
  close();
  throw DatabaseDownError(fmt::format("cannot reach {}: {}", name_, std::move(cause)));
}

void Connection::fail(std::string_view cause) const {
  throw StoreError(fmt::format("cannot use {}: {}", name_, cause));
}

void Connection::fail_as_damaged(std::string_view what) const {
  throw StoreError(fmt::format("{} is damaged: {}", name_, what));
}

}  // namespace kw::cluster::postgres
