#include <kernway/runtime/device.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "runtime/access.hpp"
#include "runtime/catalog.hpp"
#include "runtime/launch.hpp"
#include "runtime/scheduler.hpp"

namespace kw {
namespace {

using detail::Access;
using detail::Scheduler;

Event launch_on(detail::DeviceState& device, const Kernel& kernel, const LaunchShape& shape,
                std::span<const Argument> arguments) {
  device.open();
  auto launch = std::make_shared<detail::Launch>(device, Access::state(kernel), shape, arguments);
  Scheduler::instance().submit(*launch);
  return Access::make<Event>(std::move(launch));
}

}  // namespace

std::string_view to_string(Health health) { return health == Health::healthy ? "healthy" : "unhealthy"; }

Device::Device() : Device("auto") {}

Device::Device(std::string_view name) : Device(detail::find_device(name)) {}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (detail::DeviceState* device : detail::all_devices()) devices.push_back(Device(*device));
  return devices;
}

const std::string& Device::id() const noexcept { return state_->id; }
const std::string& Device::provider() const noexcept { return state_->provider; }
const std::string& Device::name() const { return state_->description().name; }
Health Device::health() const { return state_->defect().empty() ? Health::healthy : Health::unhealthy; }
const DeviceCapabilities& Device::capabilities() const { return state_->description().capabilities; }

void Device::synchronize() const { Scheduler::instance().synchronize(*state_); }

void Device::redirect_printf(std::function<void(std::string_view)> sink) const {
  Scheduler::instance().set_print_sink(*state_,
                                       sink ? std::make_shared<detail::PrintSink>(std::move(sink)) : nullptr);
}

Event Device::submit(const detail::EmbeddedKernel& kernel, std::atomic<const detail::Program*>& program,
                     const LaunchShape& shape, std::span<const Argument> arguments) const {
  if (program == nullptr) program = &Scheduler::instance().embedded_program(kernel.image);
  return launch_on(*state_, program.load()->kernel(kernel.index), shape, arguments);
}

Event Device::submit(const Kernel& kernel, const LaunchShape& shape,
                     std::span<const Argument> arguments) const {
  return launch_on(*state_, kernel, shape, arguments);
}

}  // namespace kw
