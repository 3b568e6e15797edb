#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace kw {

enum class LogLevel : std::uint8_t { info, warning, error };

struct TelemetryOptions {
  bool enable_metrics = true;
  bool enable_tracing = true;
  /// The share of launches that get a span, from 0 to 1.
  double sampling_rate = 0.1;
  /// Without one the library is silent. It is called from any thread, and must not use Kernway.
  std::function<void(LogLevel, std::string_view)> log_sink{};
};

}  // namespace kw
