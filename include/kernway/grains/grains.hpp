#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kernway/grains/answer.hpp>
#include <kernway/grains/columns.hpp>
#include <kernway/grains/migration.hpp>
#include <kernway/grains/silo.hpp>
#include <kernway/grains/turn_kernel.hpp>

namespace kw {

class Cluster;

struct GrainOptions {
  /// A grain that has had no message for so long is evicted.
  std::optional<std::chrono::nanoseconds> idle_timeout = std::chrono::minutes(15);
  /// Past so many active grains, or MiB of their states, those that were used longest ago are evicted. The
  /// devices' memory sets a limit too.
  std::optional<std::int64_t> max_active{};
  std::optional<std::int64_t> max_active_mb{};
  std::vector<Migration> migrations{};
};

struct GrainStatistics {
  std::uint64_t active = 0;
  std::uint64_t evicted = 0;
  /// Messages that wait for their turns.
  std::uint64_t queued = 0;
  std::uint64_t timers = 0;
  /// Of the active grains' states, and of all else that the silo keeps for each of them.
  std::uint64_t state_bytes = 0;
  std::uint64_t overhead_bytes = 0;
  /// By the device's id.
  std::map<std::string, std::uint64_t> shards{};

  /// Messages so far. Each counts in one.
  std::uint64_t handled = 0;
  std::uint64_t failed = 0;
  std::uint64_t rejected = 0;
  std::uint64_t duplicates = 0;

  std::uint64_t sent = 0;
  std::uint64_t events = 0;
  std::uint64_t activations = 0;
  std::uint64_t evictions = 0;
  std::uint64_t batches = 0;
  /// Batches that a device failed, and that ran again.
  std::uint64_t retries = 0;
  std::uint64_t shard_moves = 0;
  /// States that checkpoints have written.
  std::uint64_t states_stored = 0;
};

namespace detail {

class Population;
class RemoteGrains;
using Bytes = std::span<const std::byte>;

template <class T>
Bytes bytes_in(const T& value) {
  return std::as_bytes(std::span<const T, 1>(std::addressof(value), 1));
}

/// kw::Grains for a type that is known only at run time. Keys and messages are their bytes.
class UntypedGrains {
 public:
  /// `kernel` is an instance of take_turns.
  UntypedGrains(const Silo& silo, std::string_view name, const Kernel& kernel, const GrainOptions& options);
  /// Kernway::cluster defines this one.
  UntypedGrains(const Cluster& cluster, const Kernel& kernel);
  explicit UntypedGrains(std::shared_ptr<Population> population) : state_(std::move(population)) {}
  /// Moving copies, so that no handle is ever empty.
  UntypedGrains(const UntypedGrains&) = default;
  UntypedGrains& operator=(const UntypedGrains&) = default;

  /// Any number of keys, with a message for each.
  void tell(std::uint32_t kind, Bytes keys, Bytes messages, const SequenceNumber& first) const;
  [[nodiscard]] UntypedAnswer ask(std::uint32_t kind, Bytes key, Bytes message,
                                  const SequenceNumber& number) const;
  void broadcast(std::uint32_t kind, Bytes message, const SequenceNumber& number) const;
  void subscribe(std::uint32_t kind, std::function<void(Bytes key, Bytes event, Stamp)> subscriber) const;
  [[nodiscard]] GrainStatistics statistics() const;
  /// Null unless they are a cluster's.
  [[nodiscard]] RemoteGrains* remote() const { return remote_.get(); }

 private:
  friend struct Access;

  /// One of the two is null.
  std::shared_ptr<Population> state_;
  std::shared_ptr<RemoteGrains> remote_;
};

/// The calls that all sorts of grains take. `Replies::Of<Message>` is what a handler returns.
template <class Grain, class Replies>
class GrainCalls {
 public:
  using Key = KeyOf<Grain>;

  /// Returns once the message is queued. Throws kw::QueueFullError if SiloOptions::when_full says so.
  template <class Message>
  void tell(const Key& key, const Message& message, const SequenceNumber& number = {}) const {
    grains_.tell(message_kind<Grain, Message>(), bytes_in(key), bytes_in(message), number);
  }

  /// Tells each key the message in the same row, in order. If it throws kw::QueueFullError, it has queued
  /// none. A column is a range or a kw::Buffer.
  template <AnyColumn Keys, AnyColumn Column>
  void tell_each(const Keys& keys, const Column& messages, const SequenceNumber& first = {}) const {
    constexpr std::uint32_t kind = message_kind<Grain, RowOf<Column>>();
    with_bytes_of<Key>(keys, [&](Bytes key_bytes) {
      with_bytes_of<RowOf<Column>>(
          messages, [&](Bytes message_bytes) { grains_.tell(kind, key_bytes, message_bytes, first); });
    });
  }

  /// Tells every grain that exists when the message's time comes, evicted ones too.
  template <class Message>
  void broadcast(const Message& message, const SequenceNumber& number = {}) const {
    grains_.broadcast(message_kind<Grain, Message>(), bytes_in(message), number);
  }

  template <class Message>
  [[nodiscard]] auto ask(const Key& key, const Message& message, const SequenceNumber& number = {}) const {
    return Answer<typename Replies::template Of<Message>>(
        grains_.ask(message_kind<Grain, Message>(), bytes_in(key), bytes_in(message), number));
  }

  /// Calls `subscriber(key, event)` or `subscriber(key, event, stamp)` for each later event of that type. One
  /// thread of the silo calls all subscribers, with each grain's events in order.
  template <class Event, class Subscriber>
  void subscribe(Subscriber subscriber) const {
    grains_.subscribe(event_kind<Grain, Event>(),
                      [subscriber = std::move(subscriber)](Bytes key, Bytes event, Stamp stamp) mutable {
                        if constexpr (std::is_invocable_v<Subscriber&, const Key&, const Event&, Stamp>) {
                          subscriber(value_from<Key>(key), value_from<Event>(event), stamp);
                        } else {
                          subscriber(value_from<Key>(key), value_from<Event>(event));
                        }
                      });
  }

  /// As of the last batch. It waits for no device.
  [[nodiscard]] GrainStatistics statistics() const { return grains_.statistics(); }

  /// Not for direct use.
  [[nodiscard]] const UntypedGrains& untyped() const { return grains_; }

 protected:
  explicit GrainCalls(const UntypedGrains& grains) : grains_(grains) {}

 private:
  UntypedGrains grains_;
};

template <class Grain>
struct KernelReplies {
  template <class Message>
  using Of = ReplyOf<Grain, Message>;
};

}  // namespace detail

/// All grains of one type in a silo or a cluster. A shared handle that any thread may use. The file that
/// defines the type must be listed in kernway_add_kernels.
template <class Grain>
class Grains : public detail::GrainCalls<Grain, detail::KernelReplies<Grain>> {
 public:
  /// Adds the type to the silo. Throws kw::Error if the silo has one of that name, or kw::LayoutError.
  explicit Grains(const Silo& silo, const GrainOptions& options = {})
      : Grains::GrainCalls(detail::UntypedGrains(
            silo, Grain::grain_name, detail::embedded_kernel<detail::take_turns<Grain>>(), options)) {}

  /// Reaches the type on a cluster's silos. Throws kw::LayoutError if they lack it, or lay it out otherwise.
  explicit Grains(const Cluster& cluster)
      : Grains::GrainCalls(
            detail::UntypedGrains(cluster, detail::embedded_kernel<detail::take_turns<Grain>>())) {}
};

}  // namespace kw
