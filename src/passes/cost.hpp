#pragma once

#include <cstddef>

#include "ir/op.hpp"

namespace kw::passes {

/// Whether the operation is pure, and no more than a few instructions.
bool is_cheap(const ir::Op& op);

/// A rough count of the instructions that the region becomes, for passes that make copies of it.
std::size_t code_size(const ir::Region& region);

}  // namespace kw::passes
