// The definitions that printed kernels call, as far as the dialects share them. Each function adds its part,
// and what that needs, to the prelude.
#pragma once

#include <string>

#include "printer/syntax.hpp"

namespace kw::printer {

/// kw_launch, kw_report and kw_print_log repeat the structs of device_abi.hpp.
void define_launch(Syntax& syntax);
/// kw_status, which tells why an item has stopped.
void define_status(Syntax& syntax);
/// The KW_CHECK macros, and kw_record_fault.
void define_checks(Syntax& syntax);
/// kw_open_ballot and kw_barrier, through which a group in lockstep learns that its items have stopped.
void define_ballot(Syntax& syntax);
void define_print(Syntax& syntax);
/// Returns the function's name.
std::string define_byte_swap(Syntax& syntax, ir::Type type);

}  // namespace kw::printer
