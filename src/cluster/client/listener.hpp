#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cluster/client/router.hpp"
#include "grains/subscribers.hpp"

namespace kw::cluster {

/// Calls one client's subscribers, one at a time, and hears of what goes wrong.
class Audience {
 public:
  explicit Audience(std::function<void(const GrainFailure&)> on_failure)
      : on_failure_(std::move(on_failure)) {}

  /// Returns how many events there were. Throws kw::Error if they do not fit the type.
  std::uint64_t tell(const KnownType& type, const detail::Subscribers& subscribers,
                     const std::string& records);
  void report(const KnownType& type, const std::exception_ptr& error);
  /// Whether one of its functions has made this call.
  [[nodiscard]] bool is_this_thread() const;

 private:
  std::mutex mutex_;
  detail::FailureReporter on_failure_;
};

/// Follows one grain type's events on every shard, each once and in order, across restarts.
class Listener {
 public:
  /// From each shard's events after its last.
  Listener(Router& router, Audience& audience, const KnownType& type, const detail::Subscribers& subscribers,
           std::span<const wire::TypeStatus> statuses);

  /// Starts the threads that do not run yet.
  void start();
  /// Once the router is shut, and before it is destroyed. No subscriber runs afterwards.
  void join();

  /// For the status's last event. Throws if the shard has been out of reach for `patience`, or has refused.
  void wait_until_heard(std::uint32_t shard, const wire::TypeStatus& status,
                        std::chrono::nanoseconds patience);

 private:
  struct Stream {
    std::uint64_t history = 0;
    std::uint64_t heard = 0;
    /// The attempts that have begun, and which of them the silo last greeted.
    std::uint64_t attempts = 0;
    std::uint64_t greeted = 0;
    /// Of the last attempt, until one gets through.
    std::exception_ptr error;
    bool has_ended = false;
    platform::Thread thread;
  };

  void follow(std::uint32_t shard);
  grpc::Status listen(std::uint32_t shard, wire::Silo::Stub& stub, grpc::ClientContext& context);

  Router& router_;
  Audience& audience_;
  const KnownType& type_;
  const detail::Subscribers& subscribers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// By shard.
  std::vector<Stream> streams_;
};

}  // namespace kw::cluster
