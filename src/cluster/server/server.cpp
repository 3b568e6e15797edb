#include <kernway/cluster/server.hpp>

#include <atomic>
#include <cstdio>
#include <optional>

#include <fmt/format.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "cluster/endpoint.hpp"
#include "cluster/logging.hpp"
#include "cluster/server/http.hpp"
#include "cluster/server/port.hpp"
#include "cluster/server/service.hpp"
#include "cluster/server/settings.hpp"

namespace kw::cluster {
namespace {

std::shared_ptr<grpc::ServerCredentials> credentials_of(const std::optional<TlsIdentity>& identity) {
  if (!identity) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity->key, identity->certificate});
  return grpc::SslServerCredentials(tls);
}

void set_limits(grpc::ServerBuilder& builder) {
  // Each call under way has a thread, and so has each subscription.
  constexpr int max_threads = 4096;
  // gRPC receives all of a request before it looks at the size, so only this bounds one that goes on and on.
  constexpr std::size_t max_received_bytes = std::size_t{256} << 20U;
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(max_threads).Resize(max_received_bytes));
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  // That limit would count a compressed request as it arrives, at a thousandth of its size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, max_threads / 8);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 600'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
}

/// The host is that of `advertised` if the port listens at all of the machine's addresses.
std::string reachable_at(const std::string& listened, int port, const Endpoint& advertised) {
  const Endpoint endpoint = parse_endpoint("http", listened);
  return (endpoint.is_wildcard() ? advertised : endpoint).with_port(port);
}

}  // namespace

class Server {
 public:
  Server(const Bridge& bridge, const SiloServerOptions& options);

  [[nodiscard]] const Silo& silo() const { return hosted_->silo(); }
  void start();
  void check();
  void close();
  /// Empty until it has started.
  [[nodiscard]] std::string address() const { return has_served_ ? address_ : ""; }
  [[nodiscard]] std::string http_address() const { return has_served_ ? http_address_ : ""; }

 private:
  void serve_grpc();
  void drain();
  [[nodiscard]] bool is_serving() const;
  [[nodiscard]] HttpPage page(std::string_view path, std::string_view authorization);
  [[nodiscard]] std::string metrics() const;

  const std::string token_;
  const std::optional<TlsIdentity> tls_;
  Port port_;
  std::string address_;
  std::string http_address_;
  Calls calls_;
  /// Until this is set, HTTP's thread does not look at `hosted_`.
  std::atomic<bool> has_served_ = false;
  std::unique_ptr<Hosted> hosted_;
  std::optional<HttpServer> http_;

  std::mutex check_mutex_;
  std::exception_ptr loss_;

  /// For start() and close().
  std::mutex mutex_;
  bool has_started_ = false;
  std::optional<Forwarder> forwarder_;
  std::optional<Service> service_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<Acceptor> acceptor_;
};

Server::Server(const Bridge& bridge, const SiloServerOptions& options)
    : token_(options.token), tls_(read_tls_identity(options)), port_("listen", options.listen) {
  silence_grpc();
  const Endpoint advertised =
      parse_host("advertise", options.advertise.empty() ? options.listen : options.advertise);
  const int advertised_port = advertised.port.value_or(0);
  address_ = advertised.with_port(advertised_port != 0 ? advertised_port : port_.number);
  if (!options.http.empty()) {
    Port port("http", options.http);
    http_address_ = reachable_at(options.http, port.number, advertised);
    http_.emplace(std::move(port.socket), tls_, std::bind_front(&Server::page, this));
  }
  // Last, so that a silo which could not serve takes the shard from nobody.
  hosted_ = std::make_unique<Hosted>(bridge, options);
}

void Server::serve_grpc() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  set_limits(builder);
  entrance_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_of(tls_));
  builder.RegisterService(&service_.emplace(*hosted_, forwarder_ ? &*forwarder_ : nullptr, calls_));
  server_ = builder.BuildAndStart();
  if (!server_) throw Error(tls_ ? "gRPC cannot use this certificate and key" : "cannot start gRPC");
  const auto take = [this](int port, Descriptor connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters{port,
                                                                                       connection.release()};
    entrance_->HandleNewConnection(&parameters);
  };
  acceptor_.emplace(std::move(port_.socket), take, [this] {
    if (has_served_ && !is_serving()) server_->GetHealthCheckService()->Shutdown();
  });
}

void Server::start() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_started_, true)) throw Error("a kw::SiloServer starts only once");
  hosted_->list_types();
  if (hosted_->options.shards > 1) forwarder_.emplace(*hosted_);
  serve_grpc();
  silo().start();
  hosted_->announce(address_);
  has_served_ = true;
}

bool Server::is_serving() const {
  if (!has_served_) return false;
  try {
    calls_.check_open();
    hosted_->check_running();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

HttpPage Server::page(std::string_view path, std::string_view authorization) {
  if (path == "/healthz") return is_serving() ? HttpPage{200, "serving\n"} : HttpPage{503, "not serving\n"};
  if (path != "/metrics") return {404, "there are only /healthz and /metrics\n"};
  if (!is_authorized(authorization, token_)) {
    calls_.count_refused_token();
    return {401, "the token is wrong or missing\n"};
  }
  return has_served_ ? HttpPage{200, metrics()} : HttpPage{503, "not serving\n"};
}

std::string Server::metrics() const {
  detail::Families families;
  const SiloServerOptions& options = hosted_->options;
  families.gauge("server_serving", "1 unless the silo drains or has ended.", {}, is_serving());
  families.gauge("server_shard", "The shard that it serves.", {}, options.shard);
  families.gauge("server_shards", "How many shards its cluster has.", {}, options.shards);
  families.gauge("server_epoch", "The epoch in which it owns the shard. 0 without a database.", {},
                 hosted_->epoch());
  for (const HostedType& type : hosted_->types()) {
    families.gauge("server_waiting_messages", "Messages for other shards that those have not made durable.",
                   {{"grain", type.known.schema.name}}, type.population->journal.messages_waiting());
  }
  calls_.add_metrics(families);
  return silo().metrics() + families.text();
}

void Server::check() {
  const std::lock_guard lock(check_mutex_);
  if (loss_) std::rethrow_exception(loss_);
  try {
    hosted_->check_owner();
  } catch (const OwnershipError&) {
    loss_ = std::current_exception();
    // It could commit nothing more, and its states are stale.
    silo().abandon();
    throw;
  } catch (const StoreError&) {
    // While the database is down, nobody can take the shard.
    hosted_->check_running();
  }
}

void Server::drain() {
  using namespace std::chrono_literals;
  server_->GetHealthCheckService()->Shutdown();
  hosted_->journals.ring();
  calls_.wait_for_all(std::min<std::chrono::nanoseconds>(hosted_->options.silo.stall_timeout, 24h));
  acceptor_.reset();
  // The last responses get this long to leave. gRPC would also wait for idle clients to take their leave.
  server_->Shutdown(std::chrono::system_clock::now() + 500ms);
  server_.reset();
}

void Server::close() {
  const std::lock_guard lock(mutex_);
  has_started_ = true;
  calls_.begin_draining();
  if (server_) drain();
  port_.socket = {};
  forwarder_.reset();
  try {
    silo().close();
  } catch (...) {
    http_.reset();
    throw;
  }
  http_.reset();
}

}  // namespace kw::cluster

namespace kw {

SiloServer::SiloServer(const Bridge& bridge, const SiloServerOptions& options)
    : state_(std::make_unique<cluster::Server>(bridge, cluster::validate(options))) {}

SiloServer::~SiloServer() {
  try {
    close();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "kernway: closing a silo's server failed: %s\n", error.what()));
  }
}

const Silo& SiloServer::silo() const noexcept { return state_->silo(); }
void SiloServer::start() const { state_->start(); }
std::string SiloServer::address() const { return state_->address(); }
std::string SiloServer::http_address() const { return state_->http_address(); }
void SiloServer::check() const { state_->check(); }
void SiloServer::close() const { state_->close(); }

}  // namespace kw
