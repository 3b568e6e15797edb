#pragma once

#include <memory>

#include <kernway/providers/provider.hpp>

namespace kw::providers::cuda {

/// NVIDIA's GPUs, through the driver API and NVRTC.
std::unique_ptr<Provider> make_provider();

}  // namespace kw::providers::cuda
