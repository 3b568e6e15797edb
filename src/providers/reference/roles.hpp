#pragma once

#include "providers/reference/program.hpp"

namespace kw::providers::reference {

/// Finds the parts that accesses play in synchronising: the polls, the guesses of compare-and-swap loops, and
/// what only the holder of some ticket does. The program still has values in the place of registers.
void find_roles(Program& program);

}  // namespace kw::providers::reference
