#pragma once

#include <optional>
#include <string>

#include <kernway/providers/capabilities.hpp>

#include "base/shared_library.hpp"

namespace kw::providers::cuda {

/// A card's sensors, through NVIDIA's management library. Without that library they read nothing.
class Nvml {
 public:
  /// NVML numbers the cards differently from CUDA, so the card is named by its address.
  explicit Nvml(const std::string& pci_address);

  [[nodiscard]] DeviceSensors read() const;

 private:
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;

  std::optional<SharedLibrary> library_;
  void* device_ = nullptr;
};

}  // namespace kw::providers::cuda
