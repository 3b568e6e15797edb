#pragma once

#include <kernway/bridge/options.hpp>

namespace kw::detail {

/// Throws kw::Error, naming the field, if one is out of range or names no provider.
void validate(const BridgeOptions& options);

}  // namespace kw::detail
