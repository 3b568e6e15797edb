#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster/client/link.hpp"
#include "cluster/server/hosted.hpp"

namespace kw::cluster {

/// Takes the messages in a shard's journals to the other shards, and trims what those have made durable. For
/// each grain type the shard is a producer, whose numbers are the journal's.
class Forwarder {
 public:
  explicit Forwarder(Hosted& hosted);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  /// Waits until the other shards have made durable all that is durable here. Returns how many messages that
  /// is, since the cluster began. `check_waiting` throws to end the wait.
  std::uint64_t settle(const std::function<void()>& check_waiting);

 private:
  struct Source {
    const HostedType* type;
    /// By shard, the number of the last record that its link has. For the forwarder's thread.
    std::vector<std::uint64_t> taken;
  };

  void run();
  bool take(const std::string& producer, Source& source, detail::Channel shard);
  void note_durable(detail::Channel shard, const std::string& producer, std::uint64_t number);
  void report(const std::exception_ptr& refusal) const;

  Hosted& hosted_;
  /// By the producer's name.
  std::map<std::string, Source> sources_;
  Router router_;
  /// By shard. That for its own stays idle.
  std::vector<std::unique_ptr<Link>> links_;
  std::atomic<bool> is_stopping_ = false;
  platform::Thread thread_;
};

}  // namespace kw::cluster
