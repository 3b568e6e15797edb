#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "cluster/server/hosted.hpp"
#include "cluster/server/replies.hpp"

namespace kw::cluster {

/// Admits the batches of clients and of other shards. Any thread may use it.
class Deliveries {
 public:
  /// Each takes some memory for as long as the silo runs.
  static constexpr std::size_t max_producers = std::size_t{1} << 20U;

  explicit Deliveries(Hosted& hosted) : hosted_(hosted) {}

  /// While it waits, it runs the thread's detail::WaitCheck.
  wire::Receipt deliver(const wire::Batch& batch);

 private:
  struct Source {
    explicit Source(Producer producer) : producer(std::move(producer)) {}

    const Producer producer;
    /// Its last client's call may still be running beside that of the next.
    std::mutex admitting;
  };

  Source& source_named(const std::string& name);
  void let_shard_in(const wire::Batch& batch) const;
  std::vector<detail::UntypedAnswer> admit(const wire::Batch& batch, std::span<const HostedType* const> types,
                                           std::span<Source* const> sources);
  void commit(bool keeps_trying) const;

  Hosted& hosted_;
  Replies replies_;
  std::mutex mutex_;
  std::map<std::string, Source> sources_;
};

}  // namespace kw::cluster
