#pragma once

#include <span>
#include <vector>

#include "ir/op.hpp"

namespace kw::passes {

unsigned count_barriers(const ir::Region& region);
unsigned count_barriers(const ir::Op& op);

/// In program order, counting the operations that no barrier-free construct encloses.
struct Lifetime {
  ir::Value value;
  unsigned first;
  unsigned last;
};

/// The values that `ops` define and that outlive their run of code between barriers and the constructs that
/// hold barriers. The earliest come first.
std::vector<Lifetime> lifetimes_across_barriers(std::span<const ir::Op> ops);

}  // namespace kw::passes
