#pragma once

#include "ir/module.hpp"

namespace kw::passes {

/// How many values a loop carries for each row, if the loop reads vectors that are the same in every row, as
/// in a matrix product. 0 if no loop does, or if rows cannot be stacked.
unsigned accumulators_sharing_loads(const ir::Function& kernel);

/// Makes each item do the work of `rows` neighbours along y, sharing what does not depend on y.
void stack_rows(ir::Function& kernel, unsigned rows);

}  // namespace kw::passes
