#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace kw::providers::cuda {

/// A T that the first caller makes while the others wait. If that throws, the next caller tries again.
template <class T>
class Lazy {
 public:
  template <class... Arguments>
  T& get(Arguments&&... arguments) {
    if (T* made = made_.load(std::memory_order_acquire)) return *made;
    const std::scoped_lock lock(mutex_);
    if (!value_) {
      value_ = std::make_unique<T>(std::forward<Arguments>(arguments)...);
      made_.store(value_.get(), std::memory_order_release);
    }
    return *value_;
  }

 private:
  std::atomic<T*> made_ = nullptr;
  std::mutex mutex_;
  std::unique_ptr<T> value_;
};

}  // namespace kw::providers::cuda
