#pragma once

#include <string>
#include <string_view>

#include "base/shared_library.hpp"
#include "providers/cuda/api.hpp"
#include "providers/cuda/parking.hpp"

namespace kw::providers::cuda {

/// libcuda, opened and initialised.
class Driver : public api::Functions {
 public:
  /// Throws kw::Error, saying what is missing or too old.
  Driver();

  /// The newest CUDA that it supports, as 1000 * major + 10 * minor.
  [[nodiscard]] int version() const { return version_; }
  /// The same, as in "13.0".
  [[nodiscard]] std::string version_name() const;

  /// Throws "CUDA cannot ACTION: ..." unless the result is success.
  void check(api::Result result, std::string_view action) const;

  [[nodiscard]] api::Device device(std::size_t index) const;
  [[nodiscard]] int attribute(api::Device device, api::DeviceAttribute attribute) const;
  /// As 10 * major + minor, the number in sm_90.
  [[nodiscard]] int architecture(api::Device device) const;
  /// As in "0000:3b:00.0". Empty if the driver does not tell.
  [[nodiscard]] std::string pci_address(api::Device device) const;
  [[nodiscard]] bool can_reach(api::Device device, api::Device peer) const;

  [[nodiscard]] api::Result launch(const api::KernelNode& node, api::Stream stream) const {
    return launch_kernel(node.function, node.grid[0], node.grid[1], node.grid[2], node.block[0],
                         node.block[1], node.block[2], node.shared_bytes, stream, node.parameters, nullptr);
  }

  mutable Parking parking;

 private:
  SharedLibrary library_;
  int version_ = 0;
};

}  // namespace kw::providers::cuda
