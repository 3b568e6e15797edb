#pragma once

#include <set>
#include <vector>

#include "ir/module.hpp"

namespace kw::passes {

/// The objects that a pointer may point into. ir::none stands for null.
using Roots = std::set<ir::ObjectId>;

/// The roots of each value; empty for those that are not pointers.
std::vector<Roots> find_roots(const ir::Function& kernel);

}  // namespace kw::passes
