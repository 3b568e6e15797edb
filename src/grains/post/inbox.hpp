#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include <kernway/grains/options.hpp>

#include "grains/post/mailing.hpp"
#include "grains/promise.hpp"

namespace kw::detail {

/// Something that a caller wants done on the silo's thread, between rounds.
struct Request {
  enum class After : std::uint8_t {
    nothing,
    callers_messages,
    /// Also the timers that are due, and all the messages that any of those cause.
    all_messages,
  };

  After after = After::nothing;
  /// It releases the promise, or has that done later. If it throws, the promise fails.
  std::function<void(const std::shared_ptr<Promise>&)> act;
  std::shared_ptr<Promise> promise;
};

/// What happened to the callers' messages for one grain type.
struct Admissions {
  std::atomic<std::uint64_t> admitted = 0;
  std::atomic<std::uint64_t> rejected = 0;
  std::atomic<std::uint64_t> duplicates = 0;
};

enum class Sender : std::uint8_t {
  caller,
  /// Or another shard. It never waits, since the room may depend on its return.
  subscriber,
  /// It has bounds of its own, and passes on letters that it has already accepted.
  ring,
};

/// Where callers leave their letters and requests for the silo's thread. It bounds them, and lets callers in
/// in the order in which they came.
class Inbox {
 public:
  struct Collection {
    std::vector<Parcel> parcels;
    std::vector<Request> requests;
    bool is_started = false;
    bool is_closing = false;
  };

  Inbox(const SiloOptions& options, const Trouble& trouble) : options_(options), trouble_(trouble) {}

  /// Returns how many were not duplicates.
  std::size_t admit(const Mailing& mailing, Admissions& admissions, Sender sender);
  void submit(Request request);
  void start();
  /// From now on only subscribers are let in.
  void begin_closing();
  void wake();
  /// As of the last report().
  [[nodiscard]] bool holds_back();
  /// Null until the silo has ended.
  [[nodiscard]] std::exception_ptr shut_reason();

  /// The wave that a letter will likely join. A right guess saves the silo's thread a write to it.
  std::atomic<std::uint16_t> open_wave = 0;

  // The rest is for the silo's thread.

  /// Waits for news until the deadline, and swaps what has come with `collection`'s empty lists.
  void collect(SteadyTime deadline, Collection& collection);
  /// How many of the collected letters still wait, and whether callers must.
  void report(std::int64_t waiting, bool holds_back);
  /// Later calls throw `reason`.
  void shut(std::exception_ptr reason);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void throw_if_closed(bool is_from_subscriber) const;
  [[nodiscard]] bool has_room(std::int64_t letters) const;
  void wait_for_room(Lock& lock, std::int64_t letters);
  [[noreturn]] void reject(std::int64_t letters, Admissions& admissions) const;
  Parcel& parcel_for(std::size_t words);
  void announce();

  const SiloOptions& options_;
  const Trouble& trouble_;
  std::atomic<bool> has_news_ = false;

  std::mutex mutex_;
  Collection collection_;
  std::exception_ptr shut_reason_;
  std::int64_t uncollected_ = 0;
  std::int64_t collected_ = 0;
  bool holds_back_ = false;
  std::list<std::condition_variable> waiters_;
  std::condition_variable news_;
  bool is_sleeping_ = false;
};

/// What calls throw once a silo is closed.
std::exception_ptr closed_error();

}  // namespace kw::detail
