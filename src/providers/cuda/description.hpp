#pragma once

#include <cstdint>

#include <kernway/providers/provider.hpp>

#include "providers/cuda/driver.hpp"
#include "providers/printed/grid.hpp"

namespace kw::providers::cuda {

/// What a launch must fit into.
struct LaunchLimits {
  LaunchLimits(const Driver& driver, api::Device device);

  printed::Room group;
  printed::Room grid;
  /// Of one group, with the opt-in, less what printed code keeps for itself.
  std::uint64_t shared_bytes;
  std::uint64_t group_registers;
};

/// The major version of the newest NVRTC whose code both the driver and the card can run.
int newest_nvrtc_for(const Driver& driver, api::Device device);

/// Creates no context. `count` is the number of devices.
Description describe_device(const Driver& driver, std::size_t index, std::size_t count);

}  // namespace kw::providers::cuda
