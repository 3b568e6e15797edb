#pragma once

#include <memory>

namespace kw::detail {

class Errand;

/// Has a thread settle it, for a caller that only polls. Call it without the runtime's lock, as often as you
/// like.
void settle_in_background(const std::shared_ptr<Errand>& errand);

}  // namespace kw::detail
