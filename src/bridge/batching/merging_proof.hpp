#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bridge/batching/slotted_call.hpp"

namespace kw::detail {

/// Why a request might get another outcome in a batch of up to so many requests and elements than it would
/// get alone. Nothing if it is proven that it cannot.
std::optional<std::string> objection_to_merging(const SlottedCall& call, std::uint64_t max_requests,
                                                std::uint64_t max_elements);

}  // namespace kw::detail
