#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "grains/trouble.hpp"

namespace kw::detail {

class Promise;

/// Has results that a waiting thread can fetch sooner than another thread could pass them on.
class Collector {
 public:
  /// It polls for a short while only.
  virtual void collect_until_ready(const Promise& promise) = 0;

 protected:
  ~Collector() = default;
};

/// The outcome of an ask, or of another call that waits for the silo. Whoever holds the work sets the
/// outcome, perhaps again, and releases it once.
class Promise {
 public:
  explicit Promise(std::shared_ptr<const Trouble> trouble, std::weak_ptr<Collector> collector = {})
      : trouble_(std::move(trouble)), collector_(std::move(collector)) {}

  void set_value(std::span<const std::byte> bytes) { value_.assign(bytes.begin(), bytes.end()); }
  void set_error(std::exception_ptr error) { error_ = std::move(error); }
  void release();
  void fail(std::exception_ptr error) {
    set_error(std::move(error));
    release();
  }

  [[nodiscard]] bool is_ready() const { return is_ready_.load(std::memory_order_acquire); }
  /// Returns is_ready().
  bool wait_until(SteadyTime deadline) const;
  /// Throws its error, or the reason for which the silo has stalled.
  std::span<const std::byte> get() const;  // NOLINT(*-nodiscard): waiting is a use.

 private:
  /// Returns is_ready().
  [[nodiscard]] bool poll() const;
  bool sleep_until(SteadyTime deadline) const;

  const std::shared_ptr<const Trouble> trouble_;
  const std::weak_ptr<Collector> collector_;
  std::vector<std::byte> value_;
  std::exception_ptr error_;

  std::atomic<bool> is_ready_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable released_;
};

}  // namespace kw::detail
