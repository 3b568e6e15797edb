#include "runtime/stopping.hpp"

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

}  // namespace kw::detail
