#include "providers/cuda/nvml.hpp"

#include <kernway/base/error.hpp>

namespace kw::providers::cuda {
namespace {

constexpr unsigned nvml_temperature_gpu = 0;
constexpr unsigned nvml_clock_sm = 1;

struct NvmlUtilization {
  unsigned gpu_percent;
  unsigned memory_percent;
};

}  // namespace

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  const auto pointer = library_->find<unsigned (*)(Arguments...)>(function);
  return pointer != nullptr && pointer(arguments...) == 0;
}

Nvml::Nvml(const std::string& pci_address) {
  try {
    library_.emplace("libnvidia-ml.so.1");
  } catch (const Error&) {
    return;
  }
  if (!call("nvmlInit_v2") || !call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &device_)) {
    device_ = nullptr;
  }
}

DeviceSensors Nvml::read() const {
  DeviceSensors sensors;
  if (device_ == nullptr) return sensors;
  unsigned value = 0;
  if (call("nvmlDeviceGetTemperature", device_, nvml_temperature_gpu, &value))
    sensors.temperature_celsius = value;
  if (call("nvmlDeviceGetPowerUsage", device_, &value)) sensors.power_watts = value / 1000.0;
  if (call("nvmlDeviceGetClockInfo", device_, nvml_clock_sm, &value)) sensors.clock_frequency_mhz = value;
  if (NvmlUtilization busy{}; call("nvmlDeviceGetUtilizationRates", device_, &busy)) {
    sensors.utilization = busy.gpu_percent / 100.0;
  }
  return sensors;
}

}  // namespace kw::providers::cuda
