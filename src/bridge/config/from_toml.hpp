#pragma once

#include <string_view>

#include <kernway/bridge/options.hpp>

namespace kw::detail {

/// The options with the changes that the text of a file asks for. Throws an OptionError.
BridgeOptions changed_by_toml(BridgeOptions options, std::string_view text);

}  // namespace kw::detail
