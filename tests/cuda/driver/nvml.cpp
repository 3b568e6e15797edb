// Stands in for NVML. It numbers the cards the other way round, as the real one may.
#include <strings.h>

#include <array>

namespace {

constexpr unsigned success = 0, uninitialized = 1, invalid_argument = 2, not_supported = 3, not_found = 6;

struct Sensors {
  const char* pci_address;
  unsigned celsius, milliwatts, busy_percent, megahertz;
};

std::array<Sensors, 2> cards{{{"0000:4B:00.0", 71, 0, 100, 1410}, {"0000:3A:00.0", 43, 120500, 25, 1980}}};
bool is_initialized = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

unsigned nvmlInit_v2() {
  is_initialized = true;
  return success;
}

unsigned nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** device) {
  if (!is_initialized) return uninitialized;
  for (Sensors& card : cards) {
    if (::strcasecmp(card.pci_address, address) != 0) continue;
    *device = &card;
    return success;
  }
  return not_found;
}

unsigned nvmlDeviceGetTemperature(void* device, unsigned sensor, unsigned* celsius) {
  *celsius = static_cast<Sensors*>(device)->celsius;
  return sensor == 0 ? success : invalid_argument;
}

unsigned nvmlDeviceGetPowerUsage(void* device, unsigned* milliwatts) {
  *milliwatts = static_cast<Sensors*>(device)->milliwatts;
  return *milliwatts != 0 ? success : not_supported;
}

unsigned nvmlDeviceGetClockInfo(void* device, unsigned clock, unsigned* megahertz) {
  *megahertz = static_cast<Sensors*>(device)->megahertz;
  return clock == 1 ? success : not_supported;
}

unsigned nvmlDeviceGetUtilizationRates(void* device, unsigned* gpu_and_memory) {
  gpu_and_memory[0] = static_cast<Sensors*>(device)->busy_percent;
  gpu_and_memory[1] = 7;
  return success;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
