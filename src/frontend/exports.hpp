#pragma once

#include <vector>

#include "frontend/frontend.hpp"
#include "frontend/parser.hpp"

namespace kw::frontend {

/// Lowers each lambda and functor that the file passes to an algorithm or a query, and reports those that
/// cannot run on a device.
std::vector<Export> export_callables(const ParsedFile& file);

}  // namespace kw::frontend
