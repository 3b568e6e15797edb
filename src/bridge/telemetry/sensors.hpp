#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <kernway/bridge/health.hpp>

namespace kw::detail {

/// Reads sensors on other threads, because a stuck driver or worker may never answer.
class SensorReader {
 public:
  /// By id, for the devices that are open and answer in time.
  std::map<std::string, DeviceSensors> read(const HealthSnapshot& health);

 private:
  using Reading = std::shared_future<std::optional<DeviceSensors>>;

  Reading ask(const Device& device);

  std::mutex mutex_;
  /// A device is not asked again while it owes an answer.
  std::map<std::string, Reading> latest_;
};

}  // namespace kw::detail
