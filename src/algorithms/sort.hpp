#pragma once

#include <span>

#include <kernway/algorithms/order.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The first `orders.size()` columns are keys, the most significant first, and the rest travel along. It is
/// stable. The columns are equally long and do not overlap.
void sort(Work& work, const Columns& in_place, std::span<const Order> orders);

}  // namespace kw::detail
