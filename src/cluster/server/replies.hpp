#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <kernway/grains/answer.hpp>

namespace kw::cluster {

/// The answers to each caller's last batch, in case its call fails and it sends that batch again. Any thread
/// may use it.
class Replies {
 public:
  /// Past this the oldest go, which are mostly those of callers that have left.
  static constexpr std::size_t max_bytes = std::size_t{64} << 20U;

  struct OfBatch {
    /// A call that its client has given up may still be running beside the one that repeats it.
    std::mutex admitting;
    /// For the asks that have been admitted so far.
    std::vector<detail::UntypedAnswer> answers;
  };

  /// Forgets the batch before that one. Keeps none whose id is 0, or whose answers will take no bytes.
  std::shared_ptr<OfBatch> of_batch(std::uint64_t id, std::size_t bytes);

 private:
  struct Kept {
    std::uint64_t id;
    std::size_t bytes;
    std::shared_ptr<OfBatch> batch;
  };

  void forget(std::uint64_t id);

  std::mutex mutex_;
  /// Oldest first.
  std::list<Kept> kept_;
  std::map<std::uint64_t, std::list<Kept>::iterator> by_id_;
  std::size_t bytes_ = 0;
};

}  // namespace kw::cluster
