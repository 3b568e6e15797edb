#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/opencl/api.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::opencl {

/// All that the provider asks a device about itself.
struct DeviceInfo {
  Driver driver;
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;

  Description description;
  printed::Abilities abilities;
  std::uint64_t parameter_bytes = 0;
  std::uint64_t pointer_bytes = 8;
  bool runs_native_kernels = false;
  /// Names the device and its driver in the keys of compiled programs.
  std::string toolchain;

  [[nodiscard]] const DeviceCapabilities& capabilities() const { return description.capabilities; }
  [[nodiscard]] bool is_cpu() const { return capabilities().device_type == DeviceType::cpu; }
};

std::string platform_text(const Driver& driver, cl_platform_id platform, cl_platform_info what);

/// What the device fails to answer is left empty. If it cannot do without that, its defect says so.
DeviceInfo read_device(const Driver& driver, cl_platform_id platform, cl_device_id id);

/// The devices of every platform: those that work, then those with a defect, then an entry for each platform
/// that fails to list its devices. Throws kw::Error with the reason if there is no device.
std::vector<DeviceInfo> discover_devices(const Api& api);

}  // namespace kw::providers::opencl
