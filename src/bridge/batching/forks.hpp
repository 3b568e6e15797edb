#pragma once

#include <pthread.h>

#include <atomic>

namespace kw::detail {

/// It is one more in the child of a fork, which has none of the threads that were started before.
inline unsigned forks_so_far() {
  static std::atomic<unsigned> count = 0;
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count.load(std::memory_order_relaxed);
}

}  // namespace kw::detail
