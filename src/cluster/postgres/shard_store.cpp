#include "cluster/postgres/owned_shard.hpp"
#include "cluster/postgres/postgres.hpp"
#include "cluster/postgres/types.hpp"
#include "grains/store/attached_types.hpp"

namespace kw::cluster {
namespace postgres {
namespace {

/// The calls of a store, each as one transaction.
class PagedStore final : public ShardStore {
 public:
  PagedStore(const ShardAddress& address, const StoreOptions& options) : shard_(address, options) {}

  [[nodiscard]] std::uint64_t epoch() const override { return shard_.epoch(); }
  Stamp clock() override { return shard_.clock(); }

  void announce(const std::string& endpoint) override {
    shard_.write([&](Connection& connection) {
      connection.send("UPDATE kernway.shards SET endpoint = $2 WHERE id = $1", {shard_.id(), endpoint});
    });
  }

  std::uint64_t last_number_of(const std::string& producer) override {
    Rows row;
    shard_.read([&](Connection& connection) {
      row = connection.query("SELECT number FROM kernway.producers WHERE shard = $1 AND name = $2",
                             {shard_.id(), blob_of(producer)});
    });
    return row.size() == 0 ? 0 : row.number(0, 0);
  }

  detail::TypeContents attach(const detail::Schema& schema, std::span<const Migration> migrations) override {
    detail::TypeContents contents;
    shard_.write([&](Connection& connection) {
      contents = type_tables_of(connection, shard_.id())->attach(schema, migrations);
    });
    types_.add(contents.type, schema);
    return contents;
  }

  void load(detail::TypeNumber type, std::span<const Word> keys,
            const std::function<void(std::size_t, Blob)>& found) override {
    shard_.read([&](Connection& connection) {
      const std::shared_ptr schema = types_.schema_of(type);
      states_of(connection, {type, *schema})
          .load(entries_of(*schema, keys), [&](const Word* key, Blob state) {
            found(static_cast<std::size_t>(key - keys.data()) / schema->key.words, state);
          });
    });
  }

  std::vector<detail::StoredAttachment> load_attachments(detail::TypeNumber type,
                                                         std::span<const Word> key) override {
    std::vector<detail::StoredAttachment> attachments;
    shard_.read([&](Connection& connection) {
      attachments = attachments_of(connection, {type, *types_.schema_of(type)}, key);
    });
    return attachments;
  }

  void scan(detail::TypeNumber type, const Visitor& visit) override {
    shard_.read(
        [&](Connection& connection) { states_of(connection, {type, *types_.schema_of(type)}).scan(visit); });
  }

  void commit(const detail::Checkpoint& checkpoint) override {
    shard_.write([&](Connection& connection) {
      connection.send("UPDATE kernway.shards SET clock = $2 WHERE id = $1",
                      {shard_.id(), checkpoint.clock.bits});
      for (const auto& [name, number] : checkpoint.producers) {
        connection.send(
            "INSERT INTO kernway.producers VALUES ($1, $2, $3) ON CONFLICT (shard, name) DO UPDATE SET "
            "number = $3",
            {shard_.id(), blob_of(name), number});
      }
      const std::unique_ptr tables = type_tables_of(connection, shard_.id());
      for (const detail::TypeChanges& changes : checkpoint.types)
        tables->write(*types_.schema_for(changes), changes);
    });
  }

 private:
  OwnedShard shard_;
  detail::AttachedTypes types_;
};

}  // namespace
}  // namespace postgres

std::unique_ptr<ShardStore> open_shard_store(const ShardAddress& address, const StoreOptions& options) {
  return std::make_unique<postgres::PagedStore>(address, options);
}

}  // namespace kw::cluster
