#pragma once

namespace kw::detail {

/// Makes KERNWAY_FAULTS the plan, unless there has been one. Throws kw::Error, on every call, if it is not
/// valid.
void read_fault_variable();

}  // namespace kw::detail
