#pragma once

#include "printer/statements.hpp"

namespace kw::printer {

/// Prints the kernel's work. It uses no goto, which Metal lacks. `report` is what an item that has failed
/// must do before it returns.
Lines print_body(const Plan& plan, Syntax& syntax, Identifiers& identifiers, Expressions& expressions,
                 Statements& statements, const Lines& report);

}  // namespace kw::printer
