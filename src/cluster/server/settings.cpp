#include "cluster/server/settings.hpp"

#include <fmt/format.h>

#include "cluster/endpoint.hpp"
#include "cluster/postgres/postgres.hpp"
#include "cluster/protocol.hpp"
#include "grains/validation.hpp"

namespace kw::cluster {
namespace {

void check_listener(std::string_view option, const std::string& text, const std::string& token) {
  if (!parse_endpoint(option, text).is_loopback() && token.empty())
    throw Error(
        fmt::format("{} is {}, which other machines can reach, so the silo needs a token", option, text));
}

}  // namespace

SiloServerOptions validate(SiloServerOptions options) {
  check_token(options.token);
  check_cluster_name(options.name);
  check_listener("listen", options.listen, options.token);
  if (!options.http.empty()) check_listener("http", options.http, options.token);
  const Endpoint advertised =
      parse_host("advertise", options.advertise.empty() ? options.listen : options.advertise);
  if (!options.database.empty() && advertised.is_wildcard())
    throw Error(fmt::format("others cannot reach a shard at {}; set advertise to this machine's name",
                            advertised.host));
  // It reads the connection string, and does not connect.
  if (!options.database.empty()) open_directory(options.database, options.name);
  if (options.tls_certificate.empty() != options.tls_key.empty() ||
      (options.tls_key.empty() && !options.tls_ca.empty())) {
    throw Error("TLS needs both a certificate and its key");
  }

  detail::check_count("shards", options.shards, max_shards);
  if (options.shard < 0 || options.shard >= options.shards) {
    throw Error(fmt::format("shard must be from 0 to {}, as shards is {}, but is {}", options.shards - 1,
                            options.shards, options.shard));
  }
  if (options.shards > 1 && options.database.empty())
    throw Error("a cluster of several shards needs a database");
  detail::check_duration("event_retention", options.event_retention);

  SiloOptions& silo = options.silo;
  if (!silo.store) silo.store = SiloServerOptions{}.silo.store;
  const StoreOptions store = *std::exchange(silo.store, std::nullopt);
  if (!store.file.empty() && !options.database.empty())
    throw Error("give a silo a store's file or a database, not both");
  if (silo.when_full != WhenFull::block)
    throw Error("a server holds its clients back when it is full; set when_full in their ClusterOptions");
  detail::check_duration("checkpoint_interval", store.checkpoint_interval);
  detail::check_duration("owner_timeout", store.owner_timeout);
  detail::validate(silo);
  silo.store = store;
  return options;
}

}  // namespace kw::cluster
