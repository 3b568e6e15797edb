#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <kernway/bridge/bridge.hpp>
#include <kernway/grains/errors.hpp>
#include <kernway/grains/options.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw {

namespace detail {
class Engine;
struct ProducerState;
}  // namespace detail

/// A message's number in its producer's sequence. Producer::number makes one.
class SequenceNumber {
 public:
  /// No number: the message always runs.
  SequenceNumber() = default;

 private:
  friend class Producer;
  friend struct detail::Access;

  struct State {
    std::shared_ptr<detail::ProducerState> producer;
    std::uint64_t number = 0;
  };
  State state_;
};

/// A source that numbers its messages, so that it can send them again after a crash without harm. A shared
/// handle.
class Producer {
 public:
  /// Numbers start at 1 or higher, and rise; they may have gaps. A message whose number is not above
  /// last_admitted() is ignored. A column of messages counts up from this number.
  [[nodiscard]] SequenceNumber number(std::uint64_t number) const;

  /// Both are 0 for a new producer. After a restart both are what last_durable() was, or more.
  [[nodiscard]] std::uint64_t last_admitted() const;
  [[nodiscard]] std::uint64_t last_durable() const;

 private:
  friend struct detail::Access;

  Producer() = default;
  std::shared_ptr<detail::ProducerState> state_;
};

/// Hosts grains in this process, on the devices of a bridge. Any thread may use it.
class Silo {
 public:
  Silo() : Silo(SiloOptions{}) {}
  explicit Silo(const SiloOptions& options) : Silo(Bridge(), options) {}
  /// Throws kw::Error if an option is out of range, or kw::StoreError.
  explicit Silo(const Bridge& bridge, const SiloOptions& options = {});
  Silo(const Silo&) = delete;
  Silo& operator=(const Silo&) = delete;
  /// Closes it. An error goes to standard error.
  ~Silo();

  [[nodiscard]] const Bridge& bridge() const noexcept;
  [[nodiscard]] const SiloOptions& options() const noexcept;

  /// Lets the store's messages and timers run, once all grain types and subscribers are there. The first
  /// message, flush, checkpoint or snapshot does so too.
  void start() const;

  /// The same name gives the same sequence, in later processes too.
  [[nodiscard]] Producer producer(std::string_view name) const;

  /// Waits for all messages so far, for the timers that are due, for all the messages that those cause, and
  /// for their events and replies to be delivered.
  void flush() const;
  /// Waits until the callers' messages so far have run and are durable. Throws kw::StoreError if the commit
  /// fails; the silo keeps the changes and tries again.
  void checkpoint() const;
  /// Refuses new messages, runs those that it has, commits, and gives up the store and the devices. Throws if
  /// any of that fails.
  void close() const;
  /// Stops as a crash would: messages that wait fail or are dropped, and nothing more is committed.
  void abandon() const;

  /// A stamp that is greater than all that the silo has given or seen.
  [[nodiscard]] Stamp now() const;
  /// Makes later stamps greater than one from elsewhere. Throws kw::Error if that is over a minute ahead.
  void observe(Stamp stamp) const;

  /// In Prometheus's text format, by grain type. It waits for no device.
  [[nodiscard]] std::string metrics() const;

 private:
  friend struct detail::Access;

  explicit Silo(std::shared_ptr<detail::Engine> engine);

  std::shared_ptr<detail::Engine> state_;
};

}  // namespace kw
