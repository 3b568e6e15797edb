#pragma once

#include <optional>
#include <string>

#include "ir/layout.hpp"

namespace kw::detail {

/// Why bytes that were written as `stored` cannot be read as `today`, such as "field 'count' was uint32 and
/// is now uint64". Empty if they can. The names of types do not count, and an enum may gain values.
std::optional<std::string> first_difference(const ir::Layout& stored, const ir::Layout& today);

}  // namespace kw::detail
