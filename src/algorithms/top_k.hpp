#pragma once

#include <cstdint>
#include <span>

#include <kernway/algorithms/order.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `k` rows that sort() would give, in new columns. The rows may be filtered.
Columns top_k(Work& work, const Rows& rows, std::span<const Order> orders, std::uint64_t k);

}  // namespace kw::detail
