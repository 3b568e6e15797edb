#pragma once

#include <string>

namespace kw::detail {

class Engine;

/// Prometheus's text format. Any thread may call it.
std::string metrics_of(const Engine& engine);

}  // namespace kw::detail
