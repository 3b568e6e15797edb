#include "cluster/server/hosted.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "grains/shards/kernel_population.hpp"
#include "runtime/access.hpp"

namespace kw::cluster {

void Bell::ring() {
  const std::lock_guard lock(mutex_);
  ++count_;
  rung_.notify_all();
}

std::uint64_t Bell::count() {
  const std::lock_guard lock(mutex_);
  return count_;
}

void Bell::wait_past(std::uint64_t count, std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  rung_.wait_for(lock, longest, [&] { return count_ != count; });
}

Hosted::Hosted(const Bridge& bridge, const SiloServerOptions& options)
    : options(options),
      directory_(options.database.empty() ? nullptr : open_directory(options.database, options.name)),
      silo_([&] {
        std::shared_ptr<detail::Engine> engine = make_engine(bridge);
        return detail::Access::construct<Silo>(engine);
      }()) {}

std::shared_ptr<detail::Engine> Hosted::make_engine(const Bridge& bridge) {
  const wire::Route place = route();
  SiloOptions silo = options.silo;
  StoreOptions& store_options = silo.store.value();  // NOLINT(*-optional-access): validate() has set it.
  // The server waits for the commit itself, so that a reply outlasts a database that is down for a while.
  store_options.replies = Delivery::before_commit;
  std::unique_ptr<detail::Store> store;
  if (directory_) {
    auto shard =
        open_shard_store({options.database, options.name, place.shard(), place.shards()}, store_options);
    shard_store_ = shard.get();
    epoch_ = shard->epoch();
    store = std::move(shard);
  } else if (store_options.file.empty()) {
    store = detail::open_temporary_store();
  }
  return std::make_shared<detail::Engine>(
      bridge, silo, std::move(store),
      detail::Membership{place.shard(), place.shards(), options.event_retention,
                         [this] { journals.ring(); }});
}

detail::Engine& Hosted::engine() const { return *detail::Access::state(silo_); }

wire::Route Hosted::route() const {
  wire::Route route;
  route.set_cluster(options.name);
  route.set_shard(static_cast<std::uint32_t>(options.shard));
  route.set_shards(static_cast<std::uint32_t>(options.shards));
  return route;
}

std::uint64_t Hosted::history() const {
  return directory_ || !options.silo.store.value_or(StoreOptions{}).file.empty() ? 0 : incarnation;
}

std::uint64_t Hosted::messages_waiting() const {
  std::int64_t sum = 0;
  for (const HostedType& type : types_) sum += type.population->journal.messages_waiting();
  return static_cast<std::uint64_t>(sum);
}

void Hosted::list_types() {
  types_.clear();
  for (detail::Population* population : engine().all_populations()) {
    const auto* with_kernel = dynamic_cast<const detail::KernelPopulation*>(population);
    if (with_kernel == nullptr) {
      throw Error(fmt::format("a server cannot host the grain type {:?}, whose handlers are not kernel code",
                              population->schema.name));
    }
    types_.push_back({{detail::Access::state(silo_), population}, KnownType(with_kernel->kernel.kernel)});
  }
  if (types_.empty())
    throw Error("the silo has no grain type; make a kw::Grains of it before the server starts");
}

void Hosted::announce(const std::string& endpoint) const {
  if (directory_) engine().between_rounds([store = shard_store_, endpoint] { store->announce(endpoint); });
}

void Hosted::check_route(const wire::Route& route) const {
  if (route.cluster() == options.name &&
      (route.shards() == 0 || (route.shard() == options.shard && route.shards() == options.shards))) {
    return;
  }
  throw Refusal(grpc::NOT_FOUND,
                fmt::format("it is shard {} of {} in the cluster {:?}, not shard {} of {} in {:?}",
                            options.shard, options.shards, options.name, route.shard(), route.shards(),
                            route.cluster().substr(0, 256)));
}

const HostedType& Hosted::find(const wire::Type& type) const {
  const auto name_of = [](const HostedType& hosted) -> const std::string& {
    return hosted.known.schema.name;
  };
  const auto found = std::ranges::find(types_, type.name(), name_of);
  if (found == types_.end()) {
    std::vector<std::string> names(std::min<std::size_t>(types_.size(), 8));
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{:?}", name_of(types_[i]));
    throw Refusal(grpc::FAILED_PRECONDITION,
                  fmt::format("it has no grain type {:?}, but {}{}", type.name().substr(0, 256),
                              fmt::join(names, ", "), names.size() < types_.size() ? " and more" : ""));
  }
  if (found->known.name_on_wire.fingerprint() != type.fingerprint()) {
    throw Refusal(
        grpc::FAILED_PRECONDITION,
        fmt::format("its grain type {:?} has another key, state, messages, replies or events than the "
                    "caller's; build both from the same source",
                    type.name()));
  }
  return *found;
}

void Hosted::check_running() const {
  if (const std::exception_ptr reason = engine().inbox.shut_reason()) std::rethrow_exception(reason);
}

void Hosted::check_owner() const {
  check_running();
  if (!directory_) return;
  for (const auto& [shard, owner] : directory_->owners_of(std::array{route().shard()})) {
    if (owner.epoch > epoch_) {
      throw OwnershipError(
          fmt::format("another silo has taken shard {} of the cluster {:?}: its epoch is {}, and "
                      "this one's was {}",
                      shard, options.name, owner.epoch, epoch_));
    }
  }
}

}  // namespace kw::cluster
