#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/client/link.hpp"
#include "cluster/client/listener.hpp"
#include "grains/post/parcel.hpp"

namespace kw::cluster {

/// What stands behind a kw::Cluster. Any thread may use it.
class Client {
 public:
  /// A grain type that the silos have been found to share.
  struct Type {
    explicit Type(const Kernel& take_turns) : known(take_turns) {}

    const KnownType known;
    detail::Subscribers subscribers;
    /// From the first subscriber on. It is made under the client's `listing_`.
    std::optional<Listener> listener;
  };

  /// The options are valid.
  explicit Client(const ClusterOptions& options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  const ClusterOptions options;
  Router router;

  /// These two last as long as the client.
  Type& add_type(const Kernel& take_turns);
  detail::ProducerState& producer(const std::string& name);

  /// `keys` is null for a broadcast. Returns the promise of an ask.
  std::shared_ptr<detail::Promise> post(wire::Column::Mode mode, const KnownType& type, std::uint32_t kind,
                                        const Bytes* keys, Bytes messages, const SequenceNumber& first);
  void subscribe(Type& type, detail::Subscribers::Subscriber subscriber);
  /// By shard.
  std::vector<wire::TypeStatus> status_of(const KnownType& type);
  [[nodiscard]] wire::Query query_for(std::uint32_t shard, std::span<const KnownType* const> types) const;

  void checkpoint();
  void flush();
  /// The first call throws what went wrong.
  void close();
  void abandon();

  [[nodiscard]] bool is_forked() const { return links_.front()->trouble->is_forked(); }
  /// A forked child has none of them, and a subscriber runs on one.
  [[nodiscard]] bool can_join_threads() const { return !is_forked() && !audience_.is_this_thread(); }
  void throw_if_unusable() const;

 private:
  /// The rows of a part of a column, by their shards.
  struct Spread {
    std::vector<std::vector<std::uint32_t>> rows;
    std::vector<std::uint32_t> shards;
  };

  void spread(const KnownType& type, const std::byte* keys, std::size_t count);
  /// Waits until one answers. Throws if it refuses the token, or lacks one of the types.
  void greet_any_shard(std::span<const KnownType* const> types);
  void commit();
  std::uint64_t settle(std::vector<wire::Description>& descriptions, std::span<const KnownType* const> types);
  void refuse_subscriber(std::string_view call) const;

  Audience audience_;
  /// Numbers the messages that have no number of their own, for each shard apart.
  const std::string own_producer_;
  std::atomic<bool> is_closed_ = false;

  /// Keeps numbers in the order in which they reach the links. It is never held while waiting.
  std::mutex posting_;
  std::map<std::string, detail::ProducerState> producers_;
  std::vector<std::uint64_t> own_numbers_;
  Spread spread_;

  std::mutex listing_;
  std::list<Type> types_;
  std::mutex closing_;
  std::mutex joining_;
  /// By shard.
  std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace kw::cluster
