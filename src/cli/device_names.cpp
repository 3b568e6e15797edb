#include "cli/device_names.hpp"

#include "cli/usage_error.hpp"
#include "runtime/access.hpp"

namespace kw::cli {

Device device_named(std::string_view name, detail::Discovery discovery,
                    const DeviceSelectionCriteria& criteria) {
  try {
    detail::check_provider_name(name.substr(0, name.find(':')), {discovery});
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  return detail::Access::construct<Device>(detail::find_device(name, {discovery}, criteria));
}

}  // namespace kw::cli
