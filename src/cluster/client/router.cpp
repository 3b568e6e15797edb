#include "cluster/client/router.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "base/files.hpp"
#include "cluster/logging.hpp"

namespace kw::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto watch_interval = 500ms;

std::shared_ptr<grpc::ChannelCredentials> credentials_for(const ClusterOptions& options) {
  if (options.tls_ca.empty()) return grpc::InsecureChannelCredentials();
  const std::string roots = read_file(options.tls_ca);
  // Given nothing, gRPC would trust the system's authorities.
  if (roots.find("CERTIFICATE-----") == std::string::npos)
    throw Error(fmt::format("'{}' holds no certificate in PEM form", options.tls_ca.string()));
  return grpc::SslCredentials({.pem_root_certs = roots});
}

void set_deadline(grpc::ClientContext& context, SteadyTime deadline) {
  if (deadline == SteadyTime::max()) return;
  // Even a client that waits for no shard that is down must give one that is up the time to answer.
  const auto left = std::max<std::chrono::nanoseconds>(deadline - std::chrono::steady_clock::now(), 1s);
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::ceil<std::chrono::microseconds>(
                                                              std::min<std::chrono::nanoseconds>(left, 24h)));
}

}  // namespace

Router::Router(const ClusterOptions& options, std::uint32_t shards, std::shared_ptr<Directory> directory)
    : options_(options), credentials_(credentials_for(options)), directory_(std::move(directory)) {
  shards_ = shards != 0 ? shards : count_shards();
  silence_grpc();
  if (directory_) {
    watcher_ = platform::Thread([this] { watch(); });
  } else {
    Destination& only = destinations_[0];
    only.owner.endpoint = options.address;
    only.connection = connect(options.address);
  }
}

Router::~Router() {
  shut();
  if (watcher_.joinable()) watcher_.join();
}

std::uint32_t Router::count_shards() {
  if (!directory_) return 1;
  std::optional<std::uint32_t> count;
  retry([&](SteadyTime) {
    try {
      count = directory_->shard_count();
    } catch (const DatabaseDownError& error) {
      throw UnreachableError(error.what());
    }
    if (!count)
      throw UnreachableError(fmt::format("no silo of a cluster named {:?} has started", options_.name));
  });
  return count.value_or(1);
}

wire::Route Router::route_to(std::uint32_t shard) const {
  wire::Route route;
  route.set_cluster(options_.name);
  route.set_shard(shard);
  route.set_shards(shards_);
  return route;
}

std::shared_ptr<Router::Connection> Router::connect(const std::string& endpoint) const {
  grpc::ChannelArguments arguments;
  // The largest receipt has a reply of 8 KiB for each ask.
  arguments.SetMaxReceiveMessageSize(32 << 20);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Without the scheme, an endpoint could choose any of gRPC's resolvers.
  return std::make_shared<Connection>(
      grpc::CreateCustomChannel("dns:///" + endpoint, credentials_, arguments));
}

void Router::look_up(std::span<const std::uint32_t> shards) {
  const std::lock_guard in_turn(looking_up_);
  if (const std::lock_guard lock(mutex_); is_shut_) return;
  const std::map<std::uint32_t, ShardOwner> owners = directory_->owners_of(shards);
  const std::lock_guard lock(mutex_);
  for (const auto& [shard, owner] : owners) {
    Destination& known = destinations_[shard];
    known.is_suspect = false;
    if (owner.epoch != known.owner.epoch || owner.endpoint != known.owner.endpoint)
      known = {owner, owner.endpoint.empty() ? nullptr : connect(owner.endpoint), false};
  }
  for (const Pending& call : pending_) {
    if (call.epoch != destinations_[call.shard].owner.epoch) call.context->TryCancel();
  }
}

void Router::watch() {
  std::unique_lock lock(mutex_);
  while (!shutting_.wait_for(lock, watch_interval, [&] { return is_shut_; })) {
    std::set<std::uint32_t> slow;
    for (const Pending& call : pending_) {
      if (std::chrono::steady_clock::now() - call.since > watch_interval) slow.insert(call.shard);
    }
    if (slow.empty()) continue;
    lock.unlock();
    try {
      look_up(std::vector(slow.begin(), slow.end()));
    } catch (const StoreError&) {  // NOLINT(*-empty-catch): without the database no shard changes hands.
    }
    lock.lock();
  }
}

void Router::call(std::uint32_t shard, const Call& make) {
  std::unique_lock lock(mutex_);
  Destination& destination = destinations_[shard];
  std::string trouble = "no silo serves it";
  const bool looks_up = directory_ && (destination.is_suspect || !destination.connection);
  if (looks_up) {
    lock.unlock();
    try {
      look_up(std::array{shard});
    } catch (const StoreError& error) {
      trouble = error.what();
    }
    lock.lock();
  }
  if (is_shut_) throw Error("the kw::Cluster is closed");
  const Destination chosen = destination;
  if (!chosen.connection) throw UnreachableError(fmt::format("cannot reach shard {}: {}", shard, trouble));

  grpc::ClientContext context;
  if (!options_.token.empty()) context.AddMetadata(token_header, bearer(options_.token));
  const auto entry = pending_.insert(pending_.end(),
                                     {shard, chosen.owner.epoch, &context, std::chrono::steady_clock::now()});
  lock.unlock();
  grpc::Status status;
  std::exception_ptr error;
  try {
    status = make(chosen.connection->stub, context);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  pending_.erase(entry);
  if (error) std::rethrow_exception(error);
  destination.is_suspect = !status.ok();
  if (status.ok()) return;
  // A channel that could not connect would try again only after a growing pause, and while a call polls it.
  if (destination.connection == chosen.connection &&
      chosen.connection->channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    destination.connection = connect(chosen.owner.endpoint);
  }
  // The port may be another cluster's by now.
  if (directory_ && !looks_up && status.error_code() == grpc::UNAUTHENTICATED)
    throw UnreachableError(fmt::format("shard {} may have moved", shard));
  fail(shard, chosen.owner.endpoint, status);
}

void Router::fail(std::uint32_t shard, const std::string& endpoint, const grpc::Status& status) const {
  const std::string silo =
      directory_ ? fmt::format("shard {} at {}", shard, endpoint) : fmt::format("the silo at {}", endpoint);
  const std::string refusal = fmt::format("{} refuses: {}", silo, status.error_message());
  switch (status.error_code()) {
    case grpc::UNAUTHENTICATED:
      throw AuthenticationError(refusal);
    case grpc::FAILED_PRECONDITION:
      throw LayoutError(refusal);
    case grpc::INVALID_ARGUMENT:
      throw Error(refusal);
    case grpc::ABORTED:
      throw RestartedError(refusal);
    case grpc::UNIMPLEMENTED:
    case grpc::NOT_FOUND:
      // The directory may still name a port that another server has taken since.
      if (!directory_) throw Error(refusal);
      [[fallthrough]];
    default:
      throw UnreachableError(fmt::format("cannot reach {}: {}", silo, status.error_message()));
  }
}

void Router::retry(const std::function<void(SteadyTime)>& attempt) {
  const SteadyTime deadline = detail::time_after(std::chrono::steady_clock::now(), options_.stall_timeout);
  while (true) {
    try {
      return attempt(deadline);
    } catch (const UnreachableError&) {
      if (std::chrono::steady_clock::now() >= deadline || !pause()) throw;
    }
  }
}

void Router::insist(std::uint32_t shard, const Call& make) {
  retry([&](SteadyTime deadline) {
    call(shard, [&](wire::Silo::Stub& stub, grpc::ClientContext& context) {
      set_deadline(context, deadline);
      return make(stub, context);
    });
  });
}

void Router::insist_on_any(const std::function<Call(std::uint32_t)>& call_for) {
  std::uint64_t next = random_id();
  retry([&](SteadyTime deadline) {
    const auto shard = static_cast<std::uint32_t>(next++ % shards_);
    call(shard, [&](wire::Silo::Stub& stub, grpc::ClientContext& context) {
      set_deadline(context, std::min(deadline, std::chrono::steady_clock::now() + 5s));
      return call_for(shard)(stub, context);
    });
  });
}

bool Router::pause() {
  // Every other shard may be asking the directory about one that is down.
  const auto retry_interval = std::max<std::chrono::milliseconds>(50ms, shards_ * 1ms);
  std::unique_lock lock(mutex_);
  return !shutting_.wait_for(lock, retry_interval, [&] { return is_shut_; });
}

void Router::shut() {
  const std::lock_guard lock(mutex_);
  is_shut_ = true;
  for (const Pending& call : pending_) call.context->TryCancel();
  shutting_.notify_all();
}

}  // namespace kw::cluster
