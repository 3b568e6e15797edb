#pragma once

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// Element i of the outputs becomes row `indices[i]`. The rows are unfiltered, and no output overlaps them.
void gather(Work& work, const Rows& rows, const Column& indices, const Columns& outputs);

}  // namespace kw::detail
