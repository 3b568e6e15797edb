#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kw::detail {

/// The seconds of `2.5`, `500ms` or `1m 30s`. The units are ns, us, ms, s, m or min, h and d.
std::optional<double> parse_seconds(std::string_view text);

/// In the largest unit that it fills, such as `500ms`.
std::string seconds_text(double seconds);

}  // namespace kw::detail
