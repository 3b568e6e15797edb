#pragma once

#include "ir/module.hpp"

namespace kw::passes {

/// How many vectors each row would keep live, if stacking rows pays: where a loop reads vectors that are the
/// same in every row, as in a matrix product, or the kernel transposes. Otherwise 0.
unsigned vectors_per_stacked_row(const ir::Function& kernel);

/// Makes each item do the work of `rows` neighbours along y, sharing what does not depend on y.
void stack_rows(ir::Function& kernel, unsigned rows);

}  // namespace kw::passes
