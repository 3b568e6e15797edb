#pragma once

#include <cstdint>

namespace kw {

/// NaN comes last in either.
enum class Order : std::uint8_t { ascending, descending };

}  // namespace kw
