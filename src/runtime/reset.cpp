// Device::reset and Device::initialize.
#include "runtime/reset.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include <kernway/runtime/device.hpp>

#include "runtime/halt.hpp"
#include "runtime/probe.hpp"
#include "runtime/rescue.hpp"
#include "runtime/reset_options.hpp"
#include "runtime/stopping.hpp"

namespace kw {
namespace detail {
namespace {

using std::chrono::nanoseconds;

/// A healthy device needs microseconds, but may have to share itself with other programs.
constexpr nanoseconds longest_probe = std::chrono::seconds(5);
/// What work that cannot be cancelled gets before force is used.
constexpr nanoseconds longest_grace = std::chrono::seconds(1);

class Reset {
 public:
  Reset(DeviceState& device, const ResetOptions& options)
      : device_(device), options_(options), patience_(device, options.timeout) {}

  ResetResult run() {
    result_ = {
        .device = device_.id, .reset_type = options_.reset_type, .start = std::chrono::system_clock::now()};
    std::unique_lock turn(device_.changing, std::defer_lock);
    patience_.wait("waited for another reset", [&] { return turn.try_lock(); });
    if (!device_.has_opened() || !device_.may_clean_up()) {
      result_.reopened = device_.is_lost();
      device_.connect();
    }

    const std::uint64_t cancelled_before = device_.cancellations;
    Halt halt(device_, patience_);
    patience_.wait("waited for queued work", [&] {
      if (!options_.wait_for_completion) cancel_work(halt);
      return halt.has_settled();
    });
    result_.operations_cancelled = device_.cancellations - cancelled_before;

    const DeviceState::Resetting resetting(device_);
    clear(halt);
    if (needs_teardown()) tear_down(halt);
    result_.duration = options_.timeout - patience_.left();
    return result_;
  }

 private:
  [[nodiscard]] bool reaches(ResetType level) const { return options_.reset_type >= level; }

  /// Called again and again, since launches that began before the halt may still reach the queues.
  void cancel_work(Halt& halt) {
    if (cancel_launches(device_) || !options_.force || device_.is_lost()) return;
    const nanoseconds grace = std::min(longest_grace, options_.timeout / 4);
    if (!first_refusal_) first_refusal_ = std::chrono::steady_clock::now();
    if (std::chrono::steady_clock::now() - *first_refusal_ < grace) return;
    first_refusal_ = std::chrono::steady_clock::time_point::max();

    rescue_finished_bytes(device_, grace, patience_.left() / 2);
    if (halt.has_settled()) return;
    device_.is_stopped_on_purpose = true;
    if (stop_by_force(device_)) {
      device_.mark_lost("a reset stopped it by force");  // No command may be left to say so.
    } else {
      device_.is_stopped_on_purpose = false;
    }
  }

  void clear(Halt& halt) {
    const bool evicts = reaches(ResetType::hard) || !options_.reinitialize || device_.is_lost();
    const std::uint64_t released_before = device_.pool.bytes_released;
    if (evicts) result_.buffers_lost += halt.evict_buffers();
    if (evicts || options_.clear_memory_pool) empty_pool(device_);
    result_.bytes_freed += device_.pool.bytes_released - released_before;
    if (evicts || reaches(ResetType::context) || options_.clear_kernel_cache) {
      result_.kernels_dropped += unload_kernels(device_, patience_);
    }
  }

  bool needs_teardown() {
    if (device_.is_lost() || !options_.reinitialize) return true;
    if (!reaches(ResetType::hard)) return false;
    if (reaches(ResetType::full) && options_.force) return true;
    if (!passes_probe()) return true;
    result_.teardown_skipped = reaches(ResetType::full);
    return false;
  }

  bool passes_probe() {
    patience_.check("cleared the device");
    try {
      probe(device_, std::clamp(patience_.left() / 2, nanoseconds(1), longest_probe));
    } catch (const Error&) {
      return false;
    }
    empty_pool(device_);
    unload_kernels(device_, patience_);
    return true;
  }

  void tear_down(Halt& halt) {
    // Only a loss that came after the clearing leaves buffers.
    result_.buffers_lost += halt.evict_buffers();
    close_executor(device_, patience_);
    if (!options_.reinitialize) return device_.mark_closed();
    device_.connect();
    result_.reopened = true;
  }

  DeviceState& device_;
  const ResetOptions& options_;
  const Patience patience_;
  std::optional<std::chrono::steady_clock::time_point> first_refusal_;
  ResetResult result_;
};

}  // namespace

void reopen(DeviceState& device, IfClosed if_closed) {
  device.check_worker();
  if (device.has_opened() && !device.is_lost()) return;
  const std::lock_guard turn(device.changing);
  if (if_closed == IfClosed::refuse && device.is_closed()) device.throw_if_lost();
  if (device.has_opened() && device.may_clean_up()) {
    if (!device.is_lost()) return;
    const Patience endless;
    {
      Halt halt(device, endless);
      endless.wait({}, [&] { return halt.has_settled(); });
      halt.evict_buffers();
      device.executor().begin_epoch();
    }
    // Launches now fail at once, so the slow part needs no claim.
    close_executor(device, endless);
  }
  device.connect();
}

}  // namespace detail

ResetResult Device::reset(const ResetOptions& options) const {
  detail::check_reset_options(options);
  state_->check_worker();
  return detail::Reset(*state_, options).run();
}

void Device::initialize() const { detail::reopen(*state_, detail::IfClosed::open); }

}  // namespace kw
