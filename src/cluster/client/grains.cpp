// A kw::Grains of a kw::Cluster.
#include <algorithm>
#include <utility>

#include "cluster/client/client.hpp"
#include "grains/remote_grains.hpp"
#include "runtime/access.hpp"

namespace kw::cluster {
namespace {

/// One type's rows of a snapshot.
struct Gathered {
  std::vector<wire::Rows> parts;
  std::size_t count = 0;
};

UntypedBuffer joined(const Gathered& rows, std::size_t size, std::size_t alignment,
                     const std::string& (wire::Rows::*column)() const) {
  UntypedBuffer buffer(rows.count, size, alignment);
  buffer.write_in_place([&](std::span<std::byte> bytes) {
    auto next = bytes.begin();
    for (const wire::Rows& part : rows.parts)
      next = std::ranges::copy(bytes_of_text((part.*column)()), next).out;
  });
  return buffer;
}

class ClusterGrains final : public detail::RemoteGrains {
 public:
  ClusterGrains(std::shared_ptr<Client> client, const Kernel& take_turns)
      : client_(std::move(client)), type_(client_->add_type(take_turns)) {}

  void tell(std::uint32_t kind, Bytes keys, Bytes messages, const SequenceNumber& first) override {
    client_->post(wire::Column::TELL, type_.known, kind, &keys, messages, first);
  }

  detail::UntypedAnswer ask(std::uint32_t kind, Bytes key, Bytes message,
                            const SequenceNumber& number) override {
    return detail::UntypedAnswer(client_->post(wire::Column::ASK, type_.known, kind, &key, message, number));
  }

  void broadcast(std::uint32_t kind, Bytes message, const SequenceNumber& number) override {
    client_->post(wire::Column::BROADCAST, type_.known, kind, nullptr, message, number);
  }

  void subscribe(detail::Subscribers::Subscriber subscriber) override {
    client_->subscribe(type_, std::move(subscriber));
  }

  GrainStatistics statistics() override {
    GrainStatistics sum;
    for (const wire::TypeStatus& status : client_->status_of(type_.known)) add_statistics(status, sum);
    return sum;
  }

  std::vector<detail::UntypedSnapshot> take_snapshots(std::span<RemoteGrains* const> all) override {
    std::vector<const KnownType*> types;
    for (const RemoteGrains* each : all) {
      const auto* grains = dynamic_cast<const ClusterGrains*>(each);
      if (grains == nullptr || grains->client_ != client_)
        throw Error("the grain types of one snapshot must be of one cluster");
      types.push_back(&grains->type_.known);
    }
    // A message that is only admitted would be missing if its shard restarted now.
    client_->checkpoint();
    std::vector<Gathered> gathered(types.size());
    Stamp earliest{~std::uint64_t{0}};
    for (std::uint32_t shard = 0; shard < client_->router.shards(); ++shard) {
      for (wire::Rows& rows : rows_of(shard, types)) {
        const KnownType* type = rows.type() < types.size() ? types[rows.type()] : nullptr;
        const std::size_t count = type != nullptr ? rows.keys().size() / type->key_bytes() : 0;
        if (type == nullptr || rows.keys().size() != count * type->key_bytes() ||
            rows.states().size() != count * type->schema.state.size) {
          throw Error("a silo's snapshot does not fit its types");
        }
        earliest = std::min(earliest, Stamp{rows.stamp()});
        gathered[rows.type()].count += count;
        gathered[rows.type()].parts.push_back(std::move(rows));
      }
    }
    std::vector<detail::UntypedSnapshot> snapshots;
    const Bridge bridge;
    for (std::size_t type = 0; type < types.size(); ++type) {
      const ir::Layout& state = types[type]->schema.state;
      snapshots.push_back({joined(gathered[type], types[type]->key_bytes(), alignof(Word), &wire::Rows::keys),
                           joined(gathered[type], state.size, state.alignment, &wire::Rows::states), earliest,
                           bridge});
    }
    return snapshots;
  }

 private:
  std::vector<wire::Rows> rows_of(std::uint32_t shard, std::span<const KnownType* const> types) {
    const wire::Query query = client_->query_for(shard, types);
    std::vector<wire::Rows> parts;
    client_->router.insist(shard, [&](wire::Silo::Stub& stub, grpc::ClientContext& context) {
      parts.clear();
      const auto reader = stub.Snapshot(&context, query);
      for (wire::Rows rows; reader->Read(&rows);) parts.push_back(std::exchange(rows, {}));
      return reader->Finish();
    });
    return parts;
  }

  const std::shared_ptr<Client> client_;
  Client::Type& type_;
};

}  // namespace
}  // namespace kw::cluster

kw::detail::UntypedGrains::UntypedGrains(const Cluster& cluster, const Kernel& kernel)
    : remote_(std::make_shared<cluster::ClusterGrains>(Access::state(cluster), kernel)) {}
