#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>

namespace kw::detail {

/// Steps round a circle by the golden ratio. The share is exact in the long run, and unlike every tenth
/// launch it also holds for each kernel of a repeating pattern.
class Sampler {
 public:
  explicit Sampler(double rate)
      : takes_all_(rate >= 1),
        threshold_(takes_all_ ? 0 : static_cast<std::uint64_t>(std::ldexp(rate, 64))) {}

  bool takes_next() {
    return takes_all_ || position_.fetch_add(0x9e3779b97f4a7c15, std::memory_order_relaxed) < threshold_;
  }

 private:
  const bool takes_all_;
  const std::uint64_t threshold_;
  std::atomic<std::uint64_t> position_ = 0;
};

}  // namespace kw::detail
