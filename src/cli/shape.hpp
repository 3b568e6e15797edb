#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kw::cli {

/// An array's extents, outermost first. A single value has none.
using Shape = std::vector<std::uint64_t>;

/// NumPy's own limit.
inline constexpr std::size_t max_dimensions = 64;

/// `factor` times the extents. Throws kw::Error if that exceeds 2^63 - 1.
std::uint64_t product(std::span<const std::uint64_t> shape, std::uint64_t factor = 1);

/// As Python writes a tuple: `()`, `(3,)`, `(3, 4)`.
std::string shape_text(const Shape& shape);

}  // namespace kw::cli
