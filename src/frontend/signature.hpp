#pragma once

#include <vector>

#include "frontend/frontend.hpp"
#include "frontend/unit.hpp"

namespace kw::frontend {

/// Checks and describes the kernel's parameters, and returns an entry point that calls its body with them.
ir::Function lower_kernel(Unit& unit, const clang::FunctionDecl& kernel, std::vector<MemberOffset>& offsets);

}  // namespace kw::frontend
