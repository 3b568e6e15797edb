#include "bridge/validation.hpp"

#include <fmt/core.h>

namespace kw::detail {

void validate(const BridgeOptions& options) {
  if (options.max_retries < 0)
    throw Error(fmt::format("max_retries is {}, but must be 0 or more", options.max_retries));
}

}  // namespace kw::detail
