#pragma once

#include <memory>

#include "providers/cuda/kernel.hpp"
#include "providers/resident.hpp"

namespace kw::providers::cuda {

/// It has a stream of its own, and its mailbox is mapped host memory.
std::unique_ptr<Resident> make_resident(const Card& card, const Code& code, std::size_t kernel,
                                        const ResidentLayout& layout, Observer& observer);

}  // namespace kw::providers::cuda
