#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "cluster/server/hosted.hpp"

namespace kw::cluster {

/// Admits the batches of clients and of other shards. Any thread may use it.
class Deliveries {
 public:
  /// Each takes some memory for as long as the silo runs.
  static constexpr std::size_t max_producers = std::size_t{1} << 20U;

  explicit Deliveries(const Hosted& hosted) : hosted_(hosted) {}

  /// `check_waiting` throws once the caller has gone.
  wire::Receipt deliver(const wire::Batch& batch, const std::function<void()>& check_waiting);

 private:
  struct Source {
    explicit Source(Producer producer) : producer(std::move(producer)) {}

    const Producer producer;
    /// A call that its client has given up may still be running beside the one that repeats it.
    std::mutex admitting;
  };

  Source& source_named(const std::string& name);
  void commit(bool keeps_trying, const std::function<void()>& check_waiting) const;

  const Hosted& hosted_;
  std::mutex mutex_;
  std::map<std::string, Source> sources_;
};

}  // namespace kw::cluster
