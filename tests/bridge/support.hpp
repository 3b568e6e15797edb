#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../runtime/checks.hpp"
#include "../runtime/mock_device.hpp"
#include "kernels.hpp"

/// A chain of exactly these providers or devices.
inline kw::BridgeOptions chain_of(std::vector<std::string> names) {
  return {.fallback_chain = std::move(names), .fallback_to_cpu = false, .retry_backoff = {}};
}
