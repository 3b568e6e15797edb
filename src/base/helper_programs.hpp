#pragma once

#include <filesystem>
#include <string_view>

namespace kw {

/// Finds one of the programs in libexec/kernway: where the environment's `variable` says; beside this
/// program, or where an installed `kernway` has it; at `packaged`, if that is not empty; or under the prefix
/// that Kernway was built for. Throws kw::Error, listing the places.
std::filesystem::path find_helper_program(std::string_view name, const char* variable,
                                          const std::filesystem::path& packaged);

}  // namespace kw
