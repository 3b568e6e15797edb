#include <kernway/cluster/server.hpp>

#include <cstdio>
#include <optional>

#include <fmt/format.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "base/files.hpp"
#include "cluster/endpoint.hpp"
#include "cluster/server/service.hpp"
#include "cluster/server/settings.hpp"

namespace kw::cluster {
namespace {

std::shared_ptr<grpc::ServerCredentials> credentials_for(const SiloServerOptions& options) {
  if (options.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({read_file(options.tls_key), read_file(options.tls_certificate)});
  return grpc::SslServerCredentials(tls);
}

}  // namespace

class Server {
 public:
  Server(const Bridge& bridge, const SiloServerOptions& options)
      : credentials_(credentials_for(options)), hosted(bridge, options) {}

  void start();
  void close();
  [[nodiscard]] std::string address() {
    const std::lock_guard lock(mutex_);
    return address_;
  }

 private:
  /// Read before the shard is taken from anyone.
  const std::shared_ptr<grpc::ServerCredentials> credentials_;

 public:
  Hosted hosted;

 private:
  int listen();

  std::mutex mutex_;
  bool has_started_ = false;
  std::string address_;
  std::optional<Forwarder> forwarder_;
  std::optional<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

int Server::listen() {
  // Each call under way has a thread, and so has each subscription.
  constexpr int max_threads = 4096;
  const SiloServerOptions& options = hosted.options;
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options.listen, credentials_, &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(max_threads));
  builder.RegisterService(&service_.emplace(hosted, forwarder_ ? &*forwarder_ : nullptr));
  server_ = builder.BuildAndStart();
  if (server_ && port != 0) return port;
  throw Error(fmt::format("cannot listen on {}: the port is taken, or the address is not this machine's{}",
                          options.listen,
                          options.tls_key.empty() ? "" : ", or the certificate does not suit its key"));
}

void Server::start() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_started_, true)) throw Error("a kw::SiloServer starts only once");
  const SiloServerOptions& options = hosted.options;
  hosted.list_types();
  if (options.shards > 1) forwarder_.emplace(hosted);
  const int port = listen();
  const Endpoint advertised =
      parse_host("advertise", options.advertise.empty() ? options.listen : options.advertise);
  address_ = advertised.with_port(advertised.port.value_or(0) != 0 ? *advertised.port : port);
  hosted.silo().start();
  hosted.announce(address_);
}

void Server::close() {
  using namespace std::chrono_literals;
  const std::lock_guard lock(mutex_);
  has_started_ = true;
  if (server_ && service_) {
    server_->GetHealthCheckService()->Shutdown();
    service_->begin_draining();
    const auto patience = std::min<std::chrono::nanoseconds>(hosted.options.silo.stall_timeout, 1h);
    server_->Shutdown(std::chrono::system_clock::now() +
                      std::chrono::ceil<std::chrono::microseconds>(patience));
    server_.reset();
  }
  forwarder_.reset();
  hosted.silo().close();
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

const Silo& SiloServer::silo() const noexcept { return state_->hosted.silo(); }
void SiloServer::start() const { state_->start(); }
std::string SiloServer::address() const { return state_->address(); }
void SiloServer::close() const { state_->close(); }

void SiloServer::check() const {
  try {
    state_->hosted.check_owner();
  } catch (const OwnershipError&) {
    throw;
  } catch (const StoreError&) {
    // While the database is down, nobody can take the shard.
    state_->hosted.check_running();
  }
}

}  // namespace kw
