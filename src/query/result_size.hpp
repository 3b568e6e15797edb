#pragma once

#include <functional>
#include <vector>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// A join of two sides of 2^32 rows can already give more than 64 bits hold.
using HugeCount = __uint128_t;

struct ResultSize {
  HugeCount rows;
  std::vector<ElementType> types;

  /// Throws a kw::OutOfMemoryError that gives the size, without calling `make` if the limits rule it out.
  Columns make_if_it_fits(Work& work, const std::function<Columns()>& make) const;
};

}  // namespace kw::detail
