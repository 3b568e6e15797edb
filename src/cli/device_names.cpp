#include "cli/device_names.hpp"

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

}  // namespace kw::cli
