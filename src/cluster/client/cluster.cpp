#include <kernway/cluster/cluster.hpp>

#include <cstdio>

#include "cluster/client/client.hpp"
#include "cluster/endpoint.hpp"
#include "grains/validation.hpp"
#include "runtime/access.hpp"

namespace kw {
namespace {

ClusterOptions validate(const ClusterOptions& options) {
  if (options.database.empty() == options.address.empty())
    throw Error("ClusterOptions needs either a database, or the address of a silo that stands alone");
  if (!options.address.empty()) cluster::parse_endpoint("ClusterOptions::address", options.address);
  cluster::check_cluster_name(options.name);
  cluster::check_token(options.token);
  detail::check_count("ClusterOptions::max_queued_mb", options.max_queued_mb, 1 << 20);
  detail::check_duration("ClusterOptions::stall_timeout", options.stall_timeout);
  return options;
}

void delete_if_possible(cluster::Client* client) {
  if (client->can_join_threads()) delete client;
}

}  // namespace

Cluster::Cluster(const ClusterOptions& options)
    : state_(new cluster::Client(validate(options)), delete_if_possible) {}

Cluster::~Cluster() {
  if (state_->is_forked()) return;
  try {
    close();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "kernway: closing a cluster's client failed: %s\n", error.what()));
  }
}

const ClusterOptions& Cluster::options() const noexcept { return state_->options; }
std::uint32_t Cluster::shards() const noexcept { return state_->router.shards(); }

Producer Cluster::producer(std::string_view name) const {
  detail::check_producer_name(name);
  if (name.starts_with("kernway."))
    throw Error("the names of producers that begin with \"kernway.\" are reserved");
  return detail::Access::make<Producer>(
      std::shared_ptr<detail::ProducerState>(state_, &state_->producer(std::string(name))));
}

void Cluster::checkpoint() const { state_->checkpoint(); }
void Cluster::flush() const { state_->flush(); }
void Cluster::close() const { state_->close(); }
void Cluster::abandon() const { state_->abandon(); }

}  // namespace kw
