#include <mutex>

#include <fmt/format.h>

#include "cluster/postgres/connection.hpp"
#include "cluster/postgres/format.hpp"
#include "cluster/postgres/postgres.hpp"

namespace kw::cluster {
namespace postgres {
namespace {

class TableDirectory final : public Directory {
 public:
  TableDirectory(const std::string& database, const std::string& cluster)
      : cluster_(cluster),
        connection_(database, fmt::format("the database of the cluster {:?}", cluster),
                    std::chrono::seconds(5)) {}

  std::optional<std::uint32_t> shard_count() override {
    const Rows rows = select("SELECT shards FROM kernway.clusters WHERE name = $1", {cluster_});
    if (rows.size() == 0) return {};
    return static_cast<std::uint32_t>(rows.number(0, 0));
  }

  std::map<std::uint32_t, ShardOwner> owners_of(std::span<const std::uint32_t> shards) override {
    Array wanted(SqlType::bigint);
    for (const std::uint32_t shard : shards) wanted.add(big_endian(shard));
    const Rows rows = select(
        "SELECT owner.* FROM unnest($2) AS wanted, LATERAL (SELECT shard, endpoint, epoch FROM "
        "kernway.shards "
        "WHERE cluster = $1 AND shard = wanted AND epoch > 0 LIMIT 1) AS owner",
        {cluster_, wanted});
    std::map<std::uint32_t, ShardOwner> owners;
    for (int row = 0; row < rows.size(); ++row)
      owners[static_cast<std::uint32_t>(rows.number(row, 0))] = {rows.text(row, 1), rows.number(row, 2)};
    return owners;
  }

 private:
  /// No rows while there are no tables.
  Rows select(const std::string& sql, Parameters parameters) {
    const std::scoped_lock guard(mutex_);
    if (!connection_.is_open()) {
      has_tables_ = false;
      connection_.open();
    }
    has_tables_ = has_tables_ || has_tables(connection_);
    return has_tables_ ? connection_.query(sql, parameters) : Rows();
  }

  std::string cluster_;
  std::mutex mutex_;
  Connection connection_;
  bool has_tables_ = false;
};

}  // namespace
}  // namespace postgres

std::unique_ptr<Directory> open_directory(const std::string& database, const std::string& cluster) {
  return std::make_unique<postgres::TableDirectory>(database, cluster);
}

}  // namespace kw::cluster
