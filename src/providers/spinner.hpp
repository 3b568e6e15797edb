#pragma once

#include <chrono>
#include <thread>

namespace kw::providers {

/// Paces a thread that polls a card. A driver's own wait spins as well, but nothing can call it off.
class Spinner {
 public:
  void pause() {
    // Tens of milliseconds, after which a late wake-up is a small part of the wait.
    constexpr unsigned eager_polls = 20'000;
    if (polls_ == eager_polls) return std::this_thread::sleep_for(std::chrono::microseconds(100));
    ++polls_;
    std::this_thread::yield();
  }

 private:
  unsigned polls_ = 0;
};

}  // namespace kw::providers
