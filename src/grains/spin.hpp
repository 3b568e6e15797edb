#pragma once

#include <chrono>
#include <thread>

namespace kw::detail {

/// Polls for about as long as it takes to sleep and be woken. Returns whether the condition came true.
template <class Condition>
bool spin_until(const Condition& condition) {
  constexpr std::chrono::microseconds longest{50};
  if (condition()) return true;
  for (const auto end = std::chrono::steady_clock::now() + longest; std::chrono::steady_clock::now() < end;) {
    // The thread that we wait for may need this core.
    std::this_thread::yield();
    if (condition()) return true;
  }
  return false;
}

}  // namespace kw::detail
