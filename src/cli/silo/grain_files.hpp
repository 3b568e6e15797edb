#pragma once

#include <vector>

#include "cli/silo/command_line.hpp"

namespace kw::cli {

/// Compiles or loads the command's files. A type that several of them hold comes from the first.
std::vector<detail::GrainType> load_grain_types(const SiloCommand& command);

}  // namespace kw::cli
