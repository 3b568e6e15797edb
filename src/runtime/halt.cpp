#include "runtime/halt.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "runtime/movement.hpp"
#include "runtime/placement.hpp"
#include "runtime/polling.hpp"

namespace kw::detail {
namespace {

bool has_lost_bytes(const BufferState& buffer, const Range& range) {
  return !buffer.segments.all_of(range, [](const Segment& segment) {
    return !segment.verdict || !segment.verdict->is_bad() ||
           std::ranges::none_of(segment.verdict->failures, &Failure::is_lasting);
  });
}

std::uint64_t once_alone(DeviceState& device, const Patience& patience,
                         std::optional<std::uint64_t> (DeviceLink::*attempt)()) {
  std::optional<std::uint64_t> kernels;
  patience.wait("waited for another thread to leave the driver",
                [&] { return (kernels = (device.executor().*attempt)()).has_value(); });
  return kernels.value_or(0);
}

}  // namespace

Patience::Patience(const DeviceState& device, std::chrono::nanoseconds limit)
    : device_(device.id), limit_(limit) {}

std::chrono::nanoseconds Patience::left() const {
  return limit_ - (std::chrono::steady_clock::now() - start_);
}

void Patience::check(std::string_view activity) const {
  if (left().count() > 0) return;
  throw TimeoutError(fmt::format("the reset of device {} passed its timeout of {} s while it {}", device_,
                                 std::chrono::duration<double>(limit_).count(), activity),
                     FailureClass::transient, FailureEffect::not_started);
}

void Patience::wait(std::string_view activity, const std::function<bool()>& is_done) const {
  for (Backoff backoff; !is_done(); backoff.pause()) check(activity);
}

Halt::Halt(DeviceState& device, const Patience& patience) : device_(device), patience_(patience) {
  const Lock lock = lock_runtime();
  claim_.emplace(Claim::Kind::halt, std::span<const BufferUse>(), device);
}

Halt::~Halt() {
  const Lock lock = lock_runtime();
  claim_.reset();
}

bool Halt::has_settled() {
  Lock lock = lock_runtime();
  const bool is_granted = claim_->try_to_take();
  const Fences ends = device_.queued_work();
  {
    const Unlocked unlocked(lock);
    for (const Fence& end : ends) end.queue->poll();
  }
  // Downloads may still come, but the threads that queue those wait for them.
  const auto is_over = [&](const Fence& end) {
    return end.passed() || device_.is_transfer_queue(*end.queue);
  };
  if (!is_granted || !std::ranges::all_of(ends, is_over)) return false;
  device_.drain(lock);
  return true;
}

std::uint64_t Halt::evict_buffers() {
  std::uint64_t lost = 0;
  while (const std::optional<bool> has_lost_data = evict_next()) lost += *has_lost_data ? 1 : 0;
  return lost;
}

// One buffer at a time, so that launches on other devices wait only for those that they use.
std::optional<bool> Halt::evict_next() {
  std::shared_ptr<BufferState> owner;  // It must end after the lock.
  Lock lock = lock_runtime();
  if (device_.residents.empty()) return std::nullopt;
  BufferState& buffer = *device_.residents.front();
  owner = buffer.weak_from_this().lock();
  if (!owner) {  // Its destructor is waiting for the lock.
    buffer.detach(buffer.site_for(device_).value());
    return false;
  }

  const BufferUse use{.buffer = &buffer, .range = buffer.whole(), .writes = true};
  Claim claim(Claim::Kind::vacate, {&use, 1}, device_);
  if (!claim.try_to_take()) {
    const Unlocked unlocked(lock);
    patience_.wait("waited for a buffer that is in use", [&] {
      const Lock again = lock_runtime();
      return claim.try_to_take();
    });
  }
  // The claim lets loans go on if the device is lost, so that case must not let go of the lock halfway.
  const bool was_lost = device_.is_lost();
  const Site site = buffer.site_for(device_).value();
  if (!only_current_at(buffer, site).empty()) buffer.allocate_host_memory(lock);
  bool has_lost_data = false;
  for (const Range& range : only_current_at(buffer, site)) {
    if (was_lost) {
      write_off(buffer, range, device_);
    } else {
      patience_.check("moved buffers to the host");
      bring_to_host(lock, buffer, range);
    }
    has_lost_data |= device_.is_lost() && has_lost_bytes(buffer, range);
  }
  buffer.detach(site);
  return has_lost_data;
}

void empty_pool(DeviceState& device) {
  Lock lock = lock_runtime();
  while (device.pool.release_all(lock)) {
  }
}

std::uint64_t unload_kernels(DeviceState& device, const Patience& patience) {
  return once_alone(device, patience, &DeviceLink::try_unload);
}

std::uint64_t close_executor(DeviceState& device, const Patience& patience) {
  empty_pool(device);
  Lock lock = lock_runtime();
  device.drain(lock);
  lock.unlock();
  if (!device.may_clean_up()) return 0;
  return once_alone(device, patience, &DeviceLink::try_close);
}

}  // namespace kw::detail
