#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace kw::providers::cuda {

/// Keeps resident kernels out of the driver's way. Loading or unloading a module, allocating, freeing and
/// making a stream may each wait until no kernel runs, on any card. Any thread may use it.
class Parking {
 public:
  /// Asks the resident kernels to end, and lets none start while it lives. The driver's call does the
  /// waiting.
  class Hold {
   public:
    explicit Hold(Parking& parking) : parking_(parking) {
      const std::scoped_lock lock(parking.mutex_);
      ++parking.holds_;
      for (std::uint64_t* stop : parking.stops_) std::atomic_ref(*stop).store(1);
    }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() { --parking_.holds_; }

   private:
    Parking& parking_;
  };

  /// The word that ends a kernel.
  void add(std::uint64_t& stop) {
    const std::scoped_lock lock(mutex_);
    stops_.push_back(&stop);
  }
  void remove(std::uint64_t& stop) {
    const std::scoped_lock lock(mutex_);
    std::erase(stops_, &stop);
  }

  /// Clears the word, unless there is a hold. A later hold sets it again, so the launch needs no lock.
  bool let_start(std::uint64_t& stop) {
    const std::scoped_lock lock(mutex_);
    if (holds_ != 0) return false;
    std::atomic_ref(stop).store(0);
    return true;
  }

 private:
  std::mutex mutex_;
  std::atomic<unsigned> holds_ = 0;
  std::vector<std::uint64_t*> stops_;
};

}  // namespace kw::providers::cuda
