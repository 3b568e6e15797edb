#pragma once

#include <kernway/bridge/options.hpp>

#include "runtime/catalog.hpp"

namespace kw::detail {

/// Throws kw::Error, naming the field, if one is out of range or names no provider.
void validate(const BridgeOptions& options);

/// The devices that these options let a search find.
Scope scope_of(const BridgeOptions& options);

}  // namespace kw::detail
