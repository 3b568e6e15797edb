#pragma once

#include <deque>
#include <exception>

#include <kernway/bridge/bridge.hpp>

namespace kw::detail {

/// While it lives, what its thread launches through the bridge goes to one device first, algorithms included,
/// and reports here instead of to Bridge::synchronize.
class Escort {
 public:
  Escort(const Bridge& bridge, const Device& device);
  Escort(const Escort&) = delete;
  Escort& operator=(const Escort&) = delete;
  ~Escort();

  const Device device;

  /// This thread's, or null.
  static Escort* of(const Bridge& bridge);

  void follow(Event event);
  /// Waits for all launches so far, and returns the error of the first that failed.
  std::exception_ptr wait();
  /// Whether a device failed one of those.
  [[nodiscard]] bool saw_retry() const { return saw_retry_; }

 private:
  void wait_for_oldest();

  const BridgeState* bridge_;
  Escort* outer_;
  std::deque<Event> events_;
  std::exception_ptr error_;
  bool saw_retry_ = false;
};

}  // namespace kw::detail
