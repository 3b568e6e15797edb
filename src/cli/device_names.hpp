#pragma once

#include <string_view>

#include <kernway/bridge/options.hpp>

#include "runtime/catalog.hpp"

namespace kw::cli {

/// A word that names no provider is a UsageError. A provider that lacks the device is a kw::Error.
Device device_named(std::string_view name, const BridgeOptions& options = {});

/// Options under which a named device is never replaced by another. Throws as device_named does.
BridgeOptions confined_to(std::string_view name, BridgeOptions options);

/// Whether the name leaves the choice of a device to Kernway.
inline bool is_automatic(std::string_view name) { return name == "auto" || name == "auto:0"; }

}  // namespace kw::cli
