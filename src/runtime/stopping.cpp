#include "runtime/stopping.hpp"

#include <thread>

#include "runtime/device_state.hpp"

namespace kw::detail {
namespace {

Fences ends_of_work(DeviceState& device) {
  const Lock lock = lock_runtime();
  return device.queued_work();
}

}  // namespace

bool cancel_launches(DeviceState& device) {
  bool all_will_end = true;
  for (const Fence& end : ends_of_work(device)) all_will_end &= end.queue->cancel_launches();
  return all_will_end;
}

bool stop_by_force(DeviceState& device) {
  DeviceLink& executor = device.executor();
  return executor.kill_worker() || executor.abandon();
}

bool stop_work(DeviceState& device, std::chrono::steady_clock::time_point deadline) {
  if (cancel_launches(device)) return true;
  for (const Fences ends = ends_of_work(device);;) {
    for (const Fence& end : ends) end.queue->poll();
    if (ends.passed()) return true;
    if (std::chrono::steady_clock::now() >= deadline) return stop_by_force(device);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace kw::detail
