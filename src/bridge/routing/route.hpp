#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bridge/routing/breaker.hpp"
#include "bridge/steering.hpp"
#include "runtime/program.hpp"
#include "runtime/queue_state.hpp"

namespace kw::detail {

class BridgeCore;
class Errand;

/// One device of a bridge's chain, with its queues and breakers. Any thread may call it, without the
/// runtime's lock unless a comment says otherwise.
class Route {
 public:
  struct Obstacle {
    std::string reason;
    /// Nothing has confirmed it, so a launch that has nowhere else to go may try.
    bool is_doubtful = false;
  };

  Route(BridgeCore& core, DeviceState& state, std::vector<Detour> unavailable_before);

  const Device device;
  DeviceState& state;
  /// The names just ahead of it in the chain that have no device.
  const std::vector<Detour> unavailable_before;
  std::atomic<Route*> next = nullptr;

  /// Why the kernel should not run here now. It restarts a lost worker.
  std::optional<Obstacle> obstacle_to(const KernelState& kernel);
  /// Opens the device again if it is lost. Throws kw::Error if that fails, or a reset has closed it.
  void revive();
  /// Whether launches of some kernel would come here.
  [[nodiscard]] bool is_available();
  [[nodiscard]] bool was_used() const { return was_used_; }
  /// These open the device on first use. A lane is for a caller who holds the kw::Bridge.
  Queue new_queue();
  const QueueLease& lane(std::size_t index);
  /// Once no kw::Bridge is left. The log keeps a route for long, and a queue may hold megabytes.
  void release_queues();
  void call_off_launches();

  void succeeded(const KernelState& kernel);
  void gave_up(const KernelState& kernel, const std::string& reason);
  /// The first leaves those of kernels, unless the device's own was open.
  void close_breaker();
  void close_breakers();

  /// When probe() should next be called. The runtime's lock is held.
  [[nodiscard]] Clock::time_point probe_due() const { return breaker_.due; }
  void probe();
  [[nodiscard]] DeviceHealth health();

  /// The runtime's lock guards these. Launches that were queued here, oldest first; the first ones may be
  /// over.
  std::deque<std::shared_ptr<Errand>> in_flight;
  /// Places beside those, for launches that are about to be queued.
  std::size_t reserved = 0;

 private:
  /// The address alone might come to stand for another kernel.
  using KernelKey = std::pair<const KernelState*, std::string>;

  void notice_loss();
  void open_breaker(const std::string& reason);
  void update_calm();

  BridgeCore& core_;
  std::array<std::atomic<const QueueLease*>, lanes_of_a_device> lanes_{};
  std::atomic<bool> was_used_ = false;
  std::atomic<bool> is_restarting_ = false;
  /// No breaker has anything to tell, so a launch need not take the lock to ask.
  std::atomic<bool> is_calm_ = true;

  /// Guarded by the runtime's lock.
  std::vector<Queue> queues_;
  Breaker breaker_;
  /// A probe or a restart has failed since the breaker opened.
  bool is_confirmed_broken_ = false;
  std::map<KernelKey, Breaker> kernel_breakers_;
};

/// The text of an exception.
std::string words_of(const std::exception_ptr& error);

}  // namespace kw::detail
