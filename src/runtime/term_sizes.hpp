// Estimates how large the terms are that a kernel adds up. A sum carries their rounding errors, however
// small it is itself.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/module.hpp"

namespace kw::detail {

/// `arguments` has the typical magnitude of each parameter, or NaN if it holds only zeros. Returns the
/// magnitude that each buffer's floats would have if nothing cancelled. In doubt it is too small, or 0.
std::vector<double> term_sizes(const ir::Function& kernel, std::span<const double> arguments,
                               const std::array<std::uint64_t, 3>& items);

}  // namespace kw::detail
