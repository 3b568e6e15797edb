#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "providers/cpu/beacon.hpp"

namespace kw::providers::cpu {

/// Hands out a launch's groups in chunks. Each seat starts on a share of its own, so that from launch to
/// launch a core finds its data in its own cache, and takes a chunk without disturbing the others. It then
/// helps with their shares.
class GroupDealer {
 public:
  struct Chunk {
    std::uint64_t first;
    std::uint64_t last;
  };

  /// One thread's place in the deal.
  class Hand {
   public:
    Hand(GroupDealer& dealer, unsigned seat) : dealer_(dealer), seat_(seat) {}

    /// Nothing once all that is wanted has been handed out.
    std::optional<Chunk> take() {
      for (const std::size_t count = dealer_.shares_.size(); emptied_ < count; ++emptied_) {
        if (const auto chunk = dealer_.take_from(dealer_.shares_[(seat_ + emptied_) % count])) return chunk;
      }
      return std::nullopt;
    }

   private:
    GroupDealer& dealer_;
    unsigned seat_;
    std::size_t emptied_ = 0;
  };

  /// Call it once, before any hand takes a chunk.
  void divide(std::uint64_t groups, unsigned seats, std::uint64_t largest_chunk) {
    shares_ = std::vector<Share>(std::min<std::uint64_t>(groups, seats));
    largest_chunk_ = largest_chunk;
    std::uint64_t first = 0;
    for (std::size_t left = shares_.size(); Share & share : shares_) {
      share.next.store(first, std::memory_order_relaxed);
      share.end = first += (groups - first) / left--;
    }
  }

  /// No further chunk begins at this group or above it. Those below it are still handed out.
  void stop_at(std::uint64_t group) {
    for (std::uint64_t limit = limit_; group < limit && !limit_.compare_exchange_weak(limit, group);) {
    }
  }

 private:
  struct Share {
    std::atomic<std::uint64_t> next;
    std::uint64_t end;
    /// Keeps each on a line of its own. An aligned allocation would cost a good part of a small launch.
    std::byte padding[cache_line - 2 * sizeof(std::uint64_t)];
  };

  std::optional<Chunk> take_from(Share& share) const {
    for (std::uint64_t first = share.next; first < std::min(share.end, limit_.load());) {
      // Chunks shrink near the end, so that the threads finish together.
      const std::uint64_t last =
          first + std::clamp<std::uint64_t>((share.end - first) / 4, 1, largest_chunk_);
      if (share.next.compare_exchange_weak(first, last)) return Chunk{first, last};
    }
    return std::nullopt;
  }

  std::vector<Share> shares_;
  std::uint64_t largest_chunk_ = 1;
  std::atomic<std::uint64_t> limit_ = ~std::uint64_t{0};
};

}  // namespace kw::providers::cpu
