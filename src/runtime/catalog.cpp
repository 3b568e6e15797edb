#include "runtime/catalog.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/cpu/cpu_provider.hpp"

namespace kw::detail {
namespace {

constexpr std::array<std::string_view, 4> providers_not_in_this_build{"cuda", "opencl", "metal", "reference"};

DeviceState& cpu_device() {
  static DeviceState& device = []() -> DeviceState& {
    std::unique_ptr<providers::Provider> provider = providers::cpu::make_provider();
    static_cast<void>(provider->device_count());
    return DeviceState::create("cpu", *provider.release(), 0);
  }();
  return device;
}

}  // namespace

DeviceState& find_device(std::string_view name) {
  if (name == "auto" || name == "auto:0" || name == "cpu" || name == "cpu:0") return cpu_device();
  const std::string_view provider = name.substr(0, name.find(':'));
  if (std::ranges::find(providers_not_in_this_build, provider) != providers_not_in_this_build.end()) {
    throw Error(fmt::format(
        "device '{}' is not available: this build of Kernway has no {} provider; choose from: auto, cpu:0",
        name, provider));
  }
  throw Error(fmt::format("there is no device '{}'; choose from: auto, cpu:0", name));
}

std::vector<DeviceState*> all_devices() { return {&cpu_device()}; }

}  // namespace kw::detail
