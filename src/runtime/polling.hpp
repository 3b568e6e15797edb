#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace kw::detail {

/// Paces a loop that waits for something rare, for which a signal would burden every launch.
class Backoff {
 public:
  void pause() {
    std::this_thread::sleep_for(next_);
    next_ = std::min(2 * next_, std::chrono::microseconds(1000));
  }

 private:
  std::chrono::microseconds next_{10};
};

}  // namespace kw::detail
