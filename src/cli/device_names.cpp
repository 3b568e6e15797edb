#include "cli/device_names.hpp"

#include <fmt/format.h>

#include "bridge/validation.hpp"
#include "cli/usage_error.hpp"
#include "runtime/access.hpp"

namespace kw::cli {

Device device_named(std::string_view name, const BridgeOptions& options) {
  const detail::Scope scope = detail::scope_of(options);
  try {
    detail::check_provider_name(name.substr(0, name.find(':')), scope);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  return detail::Access::construct<Device>(detail::find_device(name, scope, options.selection));
}

BridgeOptions confined_to(std::string_view name, BridgeOptions options) {
  if (is_automatic(name)) return options;

  const Device named = device_named(name, options);
  if (named.health() != Health::healthy) {
    throw Error(
        fmt::format("device {} cannot be used: {}", named.id(), detail::Access::state(named)->defect()));
  }
  options.default_backend.reset();
  options.fallback_chain = {named.id()};
  options.fallback_to_cpu = false;
  return options;
}

}  // namespace kw::cli
