#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace kw::detail {

/// A JSON string. Bytes that are not UTF-8, which a driver's message may hold, become U+FFFD.
inline std::string in_json_quotes(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace kw::detail
