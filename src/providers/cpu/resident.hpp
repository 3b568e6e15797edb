#pragma once

#include <memory>

#include "image/cpu_abi.hpp"
#include "providers/resident.hpp"

namespace kw::providers::cpu {

/// It runs on its user's thread, apart from the pool, so that it holds up no launch.
std::unique_ptr<Resident> make_resident(const image::cpu::Kernel& kernel, const ResidentLayout& layout,
                                        Observer& observer);

}  // namespace kw::providers::cpu
