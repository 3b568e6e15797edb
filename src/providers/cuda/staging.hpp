#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "providers/cuda/context.hpp"
#include "providers/cuda/timeline.hpp"

namespace kw::providers::cuda {

/// A ring of pinned memory through which a queue's copies pass. Only from such memory does the driver copy
/// without blocking, so the host fills one piece while the card takes another.
class Staging {
 public:
  static constexpr std::size_t largest_piece = 2 << 20;

  Staging(const Context& context, Timeline& timeline)
      : timeline_(timeline), memory_(context.allocate_pinned(capacity)) {}

  /// Room that belongs to the timeline's next step. It waits for the steps that had it before.
  std::span<std::byte> take(std::size_t bytes) {
    if (head_ % capacity + bytes > capacity) head_ += capacity - head_ % capacity;
    const std::uint64_t start = head_;
    head_ += (bytes + alignment - 1) / alignment * alignment;
    for (; !uses_.empty() && uses_.front().start + capacity < head_; uses_.pop_front()) {
      // A copy that failed to start left no step.
      timeline_.wait_for_step(std::min(uses_.front().step, timeline_.last_position()));
    }
    uses_.push_back({start, timeline_.last_position() + 1});
    return {static_cast<std::byte*>(memory_.get()) + start % capacity, bytes};
  }

 private:
  static constexpr std::size_t capacity = 4 * largest_piece;
  static constexpr std::size_t alignment = 256;

  struct Use {
    std::uint64_t start;
    Timeline::Position step;
  };

  Timeline& timeline_;
  Owned<void*> memory_;
  /// Bytes handed out so far.
  std::uint64_t head_ = 0;
  std::deque<Use> uses_;
};

}  // namespace kw::providers::cuda
