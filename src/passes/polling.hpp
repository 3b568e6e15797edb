#pragma once

#include <set>

#include "ir/op.hpp"

namespace kw::passes {

/// The objects whose atomic or volatile contents decide a branch in the loop.
std::set<ir::ObjectId> polled_objects(const ir::Op& loop);

}  // namespace kw::passes
