#pragma once

#include <filesystem>
#include <string_view>

namespace kw {

/// Finds one of the programs in libexec/kernway: where the environment's `variable` says; in the
/// folder that was set; beside this program, or where an installed `kernway` has it; at `packaged`, if that
/// is not empty; or under the prefix that Kernway was built for. Throws kw::Error, listing the places.
std::filesystem::path find_helper_program(std::string_view name, const char* variable,
                                          const std::filesystem::path& packaged);

/// For a library that carries the helper programs with it. Call it before any thread looks for one.
void set_helper_folder(const std::filesystem::path& folder);

}  // namespace kw
