#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// Who hears the events of one grain type. Any thread may use it.
class Subscribers {
 public:
  struct Subscriber {
    std::uint32_t kind;
    std::function<void(std::span<const std::byte> key, std::span<const std::byte> event, Stamp)> call;
  };
  using List = std::vector<std::shared_ptr<Subscriber>>;

  void add(Subscriber subscriber) {
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    list_.push_back(std::make_shared<Subscriber>(std::move(subscriber)));
    has_any_ = true;
  }
  /// Drops them, and later ones too. One that holds a handle to its own silo would keep that for ever.
  void clear() {
    List dropped;
    const std::lock_guard lock(mutex_);
    dropped.swap(list_);
    is_closed_ = true;
  }

  [[nodiscard]] bool has_any() const { return has_any_; }
  [[nodiscard]] List list() const {
    const std::lock_guard lock(mutex_);
    return list_;
  }

 private:
  mutable std::mutex mutex_;
  List list_;
  bool is_closed_ = false;
  std::atomic<bool> has_any_ = false;
};

}  // namespace kw::detail
